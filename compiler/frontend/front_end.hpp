// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

#include <llvm/IR/Module.h>

namespace het::compiler {

struct KernelModule {
    std::unique_ptr<llvm::Module> module; ///< the IR of the kernel and of all that it uses
    DeclaredKernel declared;
};

/// Sets the analysis's dependencies, its preprocessed text, and what its signature has from the
/// kernel's declaration.
KernelModule run_front_end(const Source &source, llvm::LLVMContext &context, Analysis &analysis);

} // namespace het::compiler
