// SPDX-License-Identifier: MIT
#pragma once

// A job shared between the GPU and the cores by hand, in plain CUDA and OpenMP.
#include "problem.hpp"

#include <functional>

namespace bench::suite {

/// The GPU takes the first work-items in so many parts, whose copies overlap, and the cores the
/// rest.
struct Split {
    unsigned gpu_parts = 1;
    double cpu_share = 0;
};

/// What runs `problem` from the host's memory, which must be pinned, and back. Empty for a kernel
/// that the cores couldn't help with, and in a build without nvcc.
std::function<void(const Split &)> plain_program(const Workload &workload, const Problem &problem);

} // namespace bench::suite
