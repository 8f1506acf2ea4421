// SPDX-License-Identifier: MIT
// gemm on data that is already on the GPU, against cuBLAS called directly.
#include "cuda.hpp"

#include <cublas_v2.h>
#include <fmt/core.h>

namespace bench {
namespace {

using cuda::check;

void resident_gemm(Report &report, het::Context &context, het::Device gpu, cublasHandle_t blas,
                   int n) {
    const auto size = static_cast<std::size_t>(n);
    auto as = random_floats(size * size, 1);
    auto bs = random_floats(as.size(), 2);
    const het::Buffer a(context, as, size, size);
    const het::Buffer b(context, bs, size, size);
    const het::Buffer<float> c(context, size, size);
    const cuda::OnDevice<float> direct_a(as.size());
    const cuda::OnDevice<float> direct_b(as.size());
    const cuda::OnDevice<float> direct_c(as.size());
    cuda::copy(direct_a, as);
    cuda::copy(direct_b, bs);
    const float one = 1;
    const float zero = 0;
    het::gemm(context, a, b, c, {}, {.device = gpu}).wait();
    const auto times =
        race({[&] { het::gemm(context, a, b, c).wait(); },
              [&] {
                  check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, direct_b.data(),
                                    n, direct_a.data(), n, &zero, direct_c.data(), n));
                  check(cudaStreamSynchronize(nullptr));
              }},
             0.1);
    std::vector<float> direct(as.size());
    cuda::copy(direct, direct_c);
    expect_same(c.read(), direct, "gemm on the GPU");
    report.add(fmt::format("resident gemm {}: time over cuBLAS", n), times[0] / times[1],
               Bound::at_most, 1.05,
               fmt::format("{} and {}", duration(times[0]), duration(times[1])));
}

} // namespace

void gpu_kernels(Report &report) {
    het::Context context;
    const auto gpu = cuda::gpu_or_skip(report, context, "resident gemm against cuBLAS");
    if (!gpu) {
        return;
    }
    gpu->open();
    const auto blas = cuda::make<cuda::Owned<cublasHandle_t, cublasDestroy>>(cublasCreate);
    for (const int n : {2048, 4096, 8192}) {
        resident_gemm(report, context, *gpu, blas.get(), n);
    }
}

} // namespace bench
