// SPDX-License-Identifier: MIT
#pragma once

#include "ir/primitives.hpp"

namespace het::compiler {

/// Replaces each call of printf with one of primitive::print, and returns their formats.
std::vector<Format> lower_printf(llvm::Function &function);

/// Replaces each call of primitive::print with code that adds its record to the Report.
void expand_prints(llvm::Function &function, llvm::Value *report);

} // namespace het::compiler
