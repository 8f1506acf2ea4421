// SPDX-License-Identifier: MIT
// Kernels whose CUDA variant is a function of the program's.
#pragma once

#include "engines/cuda/status_pool.hpp"

namespace het::core::cuda {

using Violations = StatusPool<het_violation>;

std::unique_ptr<CudaProgram> wrap_callback(const Kernel &kernel,
                                           std::shared_ptr<Violations> violations);

} // namespace het::core::cuda
