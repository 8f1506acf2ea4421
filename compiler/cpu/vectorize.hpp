// SPDX-License-Identifier: MIT
#pragma once

#include "cpu/chunk.hpp"

namespace het::compiler::cpu {

struct Vectorized {
    llvm::Function *function; ///< with the parameters of the scalar one
    unsigned lanes;
};

/// Whole-function vectorisation, for at most `lanes` work-items. Nothing if it can't be done, or if
/// the result would be slower.
std::optional<Vectorized> vectorize(llvm::Function &scalar, unsigned lanes, const Target &target);

} // namespace het::compiler::cpu
