// SPDX-License-Identifier: MIT
#include "source/workloads.hpp"

#include <numeric>
#include <random>

namespace bench::source {

const char *const kernels_source =
#include "kernels.cl.inc"
    ;

het::Range Workload::usual_group() const {
    if (group.dims != 0) {
        return group;
    }
    return range.dims == 1 ? het::Range(256) : het::Range(n % 32 == 0 ? 32 : 16, 8);
}

std::vector<int> Workload::make_indices() const {
    constexpr int band = 4096;
    std::vector<int> values(indices);
    std::minstd_rand engine(2); // NOLINT(bugprone-random-generator-seed): the same for all rivals
    for (std::size_t at = 0; at < values.size(); ++at) {
        values[at] = static_cast<int>((at + (engine() % band)) % n);
    }
    values[0] = n;
    return values;
}

std::vector<Workload> workloads(bool for_gpu) {
    const auto line = [&](const char *name, std::size_t on_cpu, std::size_t on_gpu,
                          std::size_t reals, std::size_t outputs = 1) {
        const std::size_t n = for_gpu ? on_gpu : on_cpu;
        return Workload{name, static_cast<int>(n), n, reals * n, 1, outputs * n};
    };
    const auto square = [&](const char *name, std::size_t on_cpu, std::size_t on_gpu,
                            std::size_t reals = 1) {
        const std::size_t n = for_gpu ? on_gpu : on_cpu;
        return Workload{name, static_cast<int>(n), {n, n}, reals * n * n, 1, n * n};
    };
    const auto in_groups = [](Workload workload, const het::Range &group) {
        workload.group = group;
        return workload;
    };
    constexpr std::size_t mega = 1U << 20U;
    Workload row_sums = square("row_sums", 2048, 16384);
    row_sums.range = row_sums.outputs = row_sums.n;
    Workload sparse = line("sparse", mega / 2, 16 * mega, 8);
    sparse.indices = sparse.reals + 1;
    return {line("triad", 4 * mega, 128 * mega, 2),
            line("vectors", mega, 32 * mega, 4, 4),
            square("stencil", 2048, 12288),
            square("convolve", 1024, 8192),
            square("product", 400, 2048, 2),
            row_sums,
            line("bodies", 4096, 65536, 4),
            line("options", mega, 64 * mega, 2),
            square("mandelbrot", 512, 8192),
            sparse,
            in_groups(line("reduce", 4 * mega, 128 * mega, 1), 256),
            in_groups(line("scan", 2 * mega, 64 * mega, 1), 256),
            in_groups(square("transpose", 2000, 12288), {16, 16}),
            in_groups(square("tiled_product", 400, 2048, 2), {16, 16})};
}

OnHet::OnHet(het::Context &context, const het::Device &device, const Workload &workload,
             const char *options)
    : context_(context), kernel_(het::AnyKernel::opencl(workload.name, kernels_source, options)),
      job_{.range = workload.range, .group = workload.group, .device = device}, n_(workload.n),
      x_(context, workload.reals), index_(context, workload.indices),
      y_(context, workload.outputs) {
    std::ranges::copy(random_floats(workload.reals, 1), x_.write().begin());
    std::ranges::copy(workload.make_indices(), index_.write().begin());
}

void expect_nearly_all_same(std::span<const float> result, std::span<const float> reference,
                            const char *what) {
    const float tolerance =
        1e-4F * std::abs(std::ranges::max(reference, {}, [](float x) { return std::abs(x); }));
    const auto same = std::transform_reduce(
        result.begin(), result.end(), reference.begin(), std::size_t{0}, std::plus(),
        [&](float a, float b) { return std::abs(a - b) <= tolerance ? 1 : 0; });
    if (same < result.size() - (std::string_view(what) == "mandelbrot" ? result.size() / 100 : 0)) {
        throw std::runtime_error(std::string(what) + " gave a wrong result");
    }
}

} // namespace bench::source
