// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

namespace clang {
class FunctionDecl;
}

namespace het::compiler {

DeclaredKernel describe_kernel(clang::FunctionDecl &kernel);

/// Checks all of a source, or of a program's text. Throws ENOEXEC with the log if it has an error.
OutlineReply outline_program(const Source &source);

} // namespace het::compiler
