// SPDX-License-Identifier: MIT
// Where a chunk keeps what doesn't belong on the stack.
#pragma once

#include "cpu/chunk.hpp"

namespace het::compiler::cpu {

/// The first 32 bits of a frame say where the chunk goes on. It is `at_start` before the first
/// call.
enum ChunkState : std::int8_t { finished = -1, at_start = 0 };

/// Moves the `local` variables to ChunkParams::local_memory, and returns their size.
std::uint64_t lay_out_local_memory(llvm::Function &chunk);

/// Makes the chunk a coroutine, which returns at each barrier and goes on from there when it is
/// called again. The values that it needs after a barrier become private variables.
void split_at_barriers(llvm::Function &chunk);

/// Moves the private variables to the frame, and returns its size. If the chunk has no barriers
/// and they are small, they stay on the stack.
std::uint64_t lay_out_frame(llvm::Function &chunk, bool has_barriers);

} // namespace het::compiler::cpu
