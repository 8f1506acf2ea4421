// SPDX-License-Identifier: MIT
// A GPU job whose input is in ordinary memory, against cudaMemcpy and the same kernel.
#include "../cuda.hpp"
#include "graph.hpp"
#include "kernels.hpp"

#include <fmt/core.h>

#include <numeric>

namespace bench::graph {

void pageable_input(Report &report) {
    constexpr std::size_t count = (512U << 20U) / sizeof(Word);
    constexpr std::size_t sums = 1U << 16U;
    const std::string name = "pageable input: speed over cudaMemcpy";
    het::Context context;
    const auto gpu = cuda::gpu_or_skip(report, context, name);
    if (!gpu) {
        return;
    }
    gpu->open();
    std::vector<Word> input(count);
    std::iota(input.begin(), input.end(), 0);

    const auto fold = fold_kernel();
    const het::Buffer<Word> out(context, sums);
    const Run through_het = [&] {
        // A new buffer each time, so that it is copied each time.
        const het::Buffer in(context, input);
        context.submit(fold, {.range = sums, .device = *gpu}, in, out);
        out.read();
    };

    const cuda::OnDevice<Word> direct_in(count);
    const cuda::OnDevice<Word> direct_out(sums);
    std::vector<Word> direct(sums);
    const Run plain = [&] {
        cuda::copy(direct_in, input);
        launch_fold(direct_in.data(), count, direct_out.data(), sums, nullptr);
        cuda::check(cudaGetLastError());
        cuda::copy(direct, direct_out);
    };

    const auto times = race({through_het, plain}, 0.06);
    // Pooled device memory may still hold the old input, which must not pass for the new.
    std::iota(input.begin(), input.end(), 1);
    through_het();
    plain();
    if (!std::ranges::equal(out.read(), direct)) {
        throw std::runtime_error("the job on pageable input gave a wrong result");
    }
    const auto rate = [](double seconds) { return 1e-9 * count * sizeof(Word) / seconds; };
    report.add(name, times[1] / times[0], Bound::at_least, 3,
               fmt::format("{:.1f} and {:.1f} GB/s", rate(times[0]), rate(times[1])));
}

} // namespace bench::graph
