// SPDX-License-Identifier: MIT
#pragma once

#include "cpu/chunk.hpp"

namespace het::compiler::cpu {

/// Whole-function vectorisation. Returns a function with the parameters of `scalar` that runs up to
/// `lanes` work-items, or null if that can't be made or would be slower.
llvm::Function *vectorize(llvm::Function &scalar, unsigned lanes, const Target &target);

} // namespace het::compiler::cpu
