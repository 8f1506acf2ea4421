// SPDX-License-Identifier: MIT
// Each kernel twice, from one body: as het takes it, and as a plain launch on a CUstream.
#pragma once

#include <het/het.hpp>

namespace bench::graph {

using Word = std::uint32_t;

/// Each output is `rounds` multiply-adds away from its input.
het::Kernel<int, het::In<float>, het::Out<float>> churn_kernel();
void launch_churn(int rounds, const float *in, float *out, std::size_t count, void *stream);

/// Output i is the sum of every `sums`-th input from i on.
het::Kernel<het::In<Word>, het::Out<Word>> fold_kernel();
void launch_fold(const Word *in, std::size_t count, Word *out, std::size_t sums, void *stream);

/// One link of a chain whose result shows the order of its links.
HET_HOST_DEVICE inline Word advanced(Word value, Word link) { return (3 * value) + link; }
het::Kernel<Word, het::InOut<Word>> advance_kernel();
void launch_advance(Word link, Word *values, std::size_t count, void *stream);

} // namespace bench::graph
