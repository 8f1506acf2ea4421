// SPDX-License-Identifier: MIT
// Kernels whose CUDA variant is a function of the program's.
#pragma once

#include "engines/cuda/status_pool.hpp"

namespace het::core::cuda {

using Violations = StatusPool<het_violation>;

/// A launch with a sample of checks has five parts along each dimension, and they run on these.
using SideStreams = std::array<Stream, 5>;

std::unique_ptr<CudaProgram> wrap_callback(const Kernel &kernel,
                                           std::shared_ptr<Violations> violations,
                                           const SideStreams &sides);

} // namespace het::core::cuda
