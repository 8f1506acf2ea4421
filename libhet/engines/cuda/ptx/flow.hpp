// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/ptx/code.hpp"

namespace het::core::cuda::ptx {

/// Drops the blocks that can't be reached, and orders the rest so that each loop is one run of them
/// and only a jump to a loop's head goes backward. Fills in all that parse() doesn't. Throws
/// Unreadable for a loop with two ways in.
void structure(Function &function);

} // namespace het::core::cuda::ptx
