// SPDX-License-Identifier: MIT
// Several launches as CUDA graphs.
#pragma once

#include "engines/cuda/driver.hpp"

namespace het::core::cuda {

struct Step {
    CudaProgram *program;
    const Launch *launch; ///< it outlives the graph's launches
};

/// A program that does all the steps; none has run yet. `launches` is the compute stream, on which
/// nothing else may be enqueued meanwhile.
///
/// Graphs are built node by node, since a cudaDeviceSynchronize() in any thread of the program
/// breaks a stream capture. Libraries and callbacks that need a stream are launched between the
/// graphs.
std::unique_ptr<CudaProgram> build_graph(std::span<const Step> steps, CUstream launches);

} // namespace het::core::cuda
