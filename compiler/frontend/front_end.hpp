// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

#include <llvm/IR/Module.h>

namespace het::compiler {

/// The IR of the kernel and of all that it uses. Sets the analysis's dependencies, its preprocessed
/// text, and the parameters and required group of its signature.
std::unique_ptr<llvm::Module> run_front_end(const Source &source, llvm::LLVMContext &context,
                                            Analysis &analysis);

} // namespace het::compiler
