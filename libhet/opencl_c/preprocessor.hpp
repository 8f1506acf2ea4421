// SPDX-License-Identifier: MIT
// het preprocesses OpenCL C itself, so that it sees the very tokens that a compiler will, and so
// that a source means the same on every device: only the macros of extensions differ.
#pragma once

#include "opencl_c/tokens.hpp"

#include <functional>

namespace het::core::opencl_c {

/// Whether the device has an extension, such as "cl_khr_fp64".
using HasExtension = std::function<bool(const std::string &)>;

/// Carries out all directives but `#pragma`, each of which becomes one token.
Tokens preprocess(TokenSpan source, const HasExtension &has_extension);

} // namespace het::core::opencl_c
