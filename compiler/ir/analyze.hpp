// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

#include <llvm/IR/Module.h>

namespace het::compiler {

/// Completes the analysis that the front end has begun, from its IR.
void analyze_module(llvm::Module &module, const DeclaredKernel &declared, Analysis &analysis);

} // namespace het::compiler
