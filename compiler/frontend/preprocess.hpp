// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

namespace het::compiler {

/// The source with its includes and macros expanded, but for the macros that each OpenCL compiler
/// defines in its own way. It means the same as the source when it is compiled.
std::string preprocess(const Source &source, std::vector<Dependency> &dependencies);

/// The same as a program's text.
std::string to_program_text(const Source &source, std::vector<Dependency> &dependencies);

/// The translation units of a program's text, or else the source itself.
std::vector<Source> units_of(const Source &source);

} // namespace het::compiler
