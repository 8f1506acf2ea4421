// SPDX-License-Identifier: MIT
#pragma once

#include <span>

namespace gpt2 {

/// Sets each sum to the dot product of x and one row, with the widest vectors that the CPU has. The
/// size of x is a multiple of 64.
void dots(const float *rows, std::size_t pitch, std::span<const float> x, std::span<float> sums);

} // namespace gpt2
