// SPDX-License-Identifier: MIT
// The function that takes a job's arguments and calls the user's kernel.
#pragma once

#include "ir/primitives.hpp"

namespace het::compiler {

/// Adds `kernel_function`, and removes what it doesn't reach. Inlining the call copies the structs
/// that the kernel is passed. The user's functions get other names, so that none can stand for one
/// of a library's.
llvm::Function &wrap_kernel(llvm::Module &module, const DeclaredKernel &declared, bool of_program);

/// Once all calls are inlined: replaces primitive::global_offset with the last argument of a
/// program's kernel, or with zero.
void lower_global_offset(llvm::Function &wrapper, bool of_program);

} // namespace het::compiler
