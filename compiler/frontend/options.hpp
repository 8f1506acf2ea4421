// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

namespace het::compiler {

/// The header that declares OpenCL C's types and macros, in the compiler's own file system.
inline constexpr const char *base_header = "/het/opencl-c-base.h";
/// Where that file system has a source's own headers.
inline constexpr const char *header_folder = "/het/include";
/// What diagnostics call the user's text.
inline constexpr const char *source_name = "source";

/// The arguments of `clang -cc1` for a source with these options. Throws EINVAL for an option that
/// het doesn't know: Clang has some that load code or write files.
std::vector<std::string> clang_arguments(const std::string &options);

/// Those of the options that still matter once the source has been preprocessed, each after a
/// space.
std::string code_options(const std::string &options);

} // namespace het::compiler
