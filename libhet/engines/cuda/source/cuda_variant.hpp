// SPDX-License-Identifier: MIT
// A CUDA source variant, made so that it can't tell a slice from the whole range.
#pragma once

#include "engines/cuda/source/nvrtc.hpp"
#include "hal/kernel.hpp"

namespace het::core::cuda {

/// A `__constant__` variable of the module: the blocks before the launch's along x, y and z, and
/// then how many the launch lacks of the whole grid. All zero, as it starts, means the whole range.
inline constexpr const char *grid_symbol = "__het_grid";
using GridWords = std::array<std::uint32_t, 6>;

/// An array of the module that has a 32-bit word for each of the entry's parameters, and one more:
/// the alignment of what it points to, or 1.
inline constexpr const char *alignments_symbol = "__het_alignments";

/// Throws EINVAL if the whole grid is more than `gridDim` can hold.
GridWords grid_words(const Slice &slice);

/// Throws ENOEXEC if the source could see through the slicing.
CompilationUnit wrap_cuda_source(const Kernel &kernel);

} // namespace het::core::cuda
