// SPDX-License-Identifier: MIT
// What becomes of the calls of primitive::require, which check accesses.
#pragma once

#include <llvm/IR/Function.h>

namespace het::compiler {

/// Where every iteration of a counted loop checks an index that moves by a fixed step, checks the
/// first and last index before the loop instead. The function must have been simplified.
void hoist_requirements(llvm::Function &function);

/// Replaces each call with a test and a return, and each of primitive::report with a store.
void lower_requirements(llvm::Function &function);

} // namespace het::compiler
