// SPDX-License-Identifier: MIT
// Several launches as one CUDA graph.
#pragma once

#include "engines/cuda/driver.hpp"

namespace het::core::cuda {

struct Step {
    CudaProgram *program;
    const Launch *launch;
};

/// A program that does all the steps, or null if they can't be captured. Either way, none of them
/// has run. `launches` is the compute stream, on which nothing else may be enqueued meanwhile.
std::unique_ptr<CudaProgram> capture_graph(std::span<const Step> steps, CUstream launches);

} // namespace het::core::cuda
