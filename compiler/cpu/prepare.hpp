// SPDX-License-Identifier: MIT
#pragma once

#include "cpu/chunk.hpp"

namespace het::compiler::cpu {

/// Brings a function of one work-item into the form that the vectoriser takes:
/// - It has no operations on vectors of its own.
/// - Each address is one object's pointer plus an offset in bytes, where the object is known.
/// - Its private arrays have room for all lanes.
/// - Its control flow is structured: nested conditionals, and loops whose one exit is at their end.
///
/// Throws NotVectorizable.
void prepare_for_lanes(llvm::Function &function, unsigned lanes, const Target &target);

/// The offset, if `pointer` has that form. Unless the target is large, it has 32 bits.
llvm::Value *offset_of(llvm::Value &pointer);

} // namespace het::compiler::cpu
