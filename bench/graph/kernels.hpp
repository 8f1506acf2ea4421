// SPDX-License-Identifier: MIT
// Each kernel twice, from one body: as het takes it, and as a plain launch on a CUstream.
#pragma once

#include <het/het.hpp>

namespace bench::graph {

/// Each output is `rounds` multiply-adds away from its input.
het::Kernel<int, het::In<float>, het::Out<float>> churn_kernel();
void launch_churn(int rounds, const float *in, float *out, std::size_t count, void *stream);

/// Output i is the sum of every `sums`-th input from i on.
het::Kernel<het::In<std::uint32_t>, het::Out<std::uint32_t>> fold_kernel();
void launch_fold(const std::uint32_t *in, std::size_t count, std::uint32_t *out, std::size_t sums,
                 void *stream);

/// One link of a chain whose result shows the order of its links.
HET_HOST_DEVICE inline std::uint32_t advanced(std::uint32_t value, std::uint32_t link) {
    return (3 * value) + link;
}
het::Kernel<std::uint32_t, het::InOut<std::uint32_t>> advance_kernel();
void launch_advance(std::uint32_t link, std::uint32_t *values, std::size_t count, void *stream);

} // namespace bench::graph
