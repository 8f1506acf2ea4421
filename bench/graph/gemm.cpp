// SPDX-License-Identifier: MIT
// One gemm from host memory and back, against cuBLAS on data that is already on the GPU.
#include "../cuda.hpp"
#include "graph.hpp"

#include <cublas_v2.h>
#include <fmt/core.h>

namespace bench::graph {

namespace {

template <class Memory>
void gemm_from(Report &report, const std::string &name, std::uint32_t flags, double target) {
    constexpr int order = 8192;
    constexpr std::size_t count = std::size_t{order} * order;
    het::Context context;
    if (!cuda::gpu_or_skip(report, context, name)) {
        return;
    }
    cuda::open_all(context);
    Memory as(count);
    Memory bs(count);
    Memory cs(count);
    std::ranges::copy(random_floats(count, 1), as.begin());
    std::ranges::copy(random_floats(count, 2), bs.begin());
    het::Buffer<float> a(context, as, order, order, flags);
    het::Buffer<float> b(context, bs, order, order, flags);
    het::Buffer<float> c(context, cs, order, order, flags);
    het::Event last;
    const Run through_het = [&] {
        a.update(); // as if the host had new inputs, so that no copy on a device is of use
        b.update();
        last = het::gemm(context, a, b, c);
        c.read();
    };

    const cuda::OnDevice<float> direct_a(count);
    const cuda::OnDevice<float> direct_b(count);
    const cuda::OnDevice<float> direct_c(count);
    cuda::copy(direct_a, as);
    cuda::copy(direct_b, bs);
    const auto blas = cuda::make<cuda::Owned<cublasHandle_t, cublasDestroy>>(cublasCreate);
    const Run resident = [&] {
        const float one = 1;
        const float zero = 0;
        cuda::check(cublasSgemm(blas.get(), CUBLAS_OP_N, CUBLAS_OP_N, order, order, order, &one,
                                direct_b.data(), order, direct_a.data(), order, &zero,
                                direct_c.data(), order));
        cuda::check(cudaStreamSynchronize(nullptr));
    };

    const auto times = race({through_het, resident}, 0.08);
    std::vector<float> direct(count);
    cuda::copy(direct, direct_c);
    std::ranges::fill(c.write(), 0);
    through_het();
    expect_same(c.read(), direct, "gemm from the host");
    report.add(name, times[0] / times[1], Bound::at_most, target,
               fmt::format("{} on {}, and {}", duration(times[0]), placement_of(last),
                           duration(times[1])));
}

} // namespace

void gemm_from_host(Report &report) {
    gemm_from<cuda::Pinned<float>>(report, "pinned gemm 8192: time over cuBLAS", HET_BUFFER_PINNED,
                                   1.3);
    gemm_from<std::vector<float>>(report, "pageable gemm 8192: time over cuBLAS", 0, 1.3);
}

} // namespace bench::graph
