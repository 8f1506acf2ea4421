// SPDX-License-Identifier: MIT
#pragma once

#include "ir/primitives.hpp"

namespace het::compiler {

/// Turns Clang's output into the one function that all back ends and the summary start from. Its
/// only accesses to memory are loads, stores and atomics, and no integer operation in it can trap.
/// Its loops and tests are still as the source has them, which is the easiest form to analyse.
llvm::Function &normalize(llvm::Module &module, const DeclaredKernel &declared, bool of_program,
                          std::vector<Format> &formats);

} // namespace het::compiler
