// SPDX-License-Identifier: MIT
// gemm on data that is already on the GPU, against cuBLAS called directly.
#include "cuda.hpp"

#include <cublas_v2.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

using cuda::check;

template <class T> constexpr cudaDataType data_type = CUDA_R_32F;
template <> constexpr cudaDataType data_type<het::Float16> = CUDA_R_16F;
template <> constexpr cudaDataType data_type<het::BFloat16> = CUDA_R_16BF;

/// Small integers, so that all sums are exact and both sides round them alike.
template <class T> std::vector<T> random_elements(std::size_t count, unsigned seed) {
    const auto values = random_floats(count, seed);
    std::vector<T> rounded(count);
    std::ranges::transform(values, rounded.begin(), [](float value) {
        return T(het::Half<T> ? std::round(4 * value) : value);
    });
    return rounded;
}

template <class T>
void resident_gemm(Report &report, het::Context &context, het::Device gpu, cublasHandle_t blas,
                   int n, int count = 1) {
    const auto size = static_cast<std::size_t>(n);
    auto as = random_elements<T>(count * size * size, 1);
    auto bs = random_elements<T>(as.size(), 2);
    const het::Buffer a(context, as, count * size, size);
    const het::Buffer b(context, bs, count * size, size);
    const het::Buffer<T> c(context, count * size, size);
    const cuda::OnDevice<T> direct_a(as.size());
    const cuda::OnDevice<T> direct_b(as.size());
    const cuda::OnDevice<T> direct_c(as.size());
    cuda::copy(direct_a, as);
    cuda::copy(direct_b, bs);

    const auto through_het = [&](const het::Job &job) {
        (count == 1 ? het::gemm(context, a, b, c, {}, job)
                    : het::gemm_batched(context, a, b, c, count, {}, job))
            .wait();
    };
    const Run directly = [&] {
        const float one = 1;
        const float zero = 0;
        const auto step = static_cast<long long>(n) * n;
        constexpr cudaDataType type = data_type<T>;
        check(count == 1
                  ? cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, direct_b.data(),
                                 type, n, direct_a.data(), type, n, &zero, direct_c.data(), type, n,
                                 CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT)
                  : cublasGemmStridedBatchedEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one,
                                               direct_b.data(), type, n, step, direct_a.data(),
                                               type, n, step, &zero, direct_c.data(), type, n, step,
                                               count, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
        check(cudaStreamSynchronize(nullptr));
    };
    through_het({.device = gpu});
    const auto times = race({[&] { through_het({}); }, directly}, 0.1);
    std::vector<T> direct(as.size());
    cuda::copy(direct, direct_c);
    const auto ours = c.read();
    expect_same(std::vector<float>(ours.begin(), ours.end()),
                std::vector<float>(direct.begin(), direct.end()), "gemm on the GPU");
    report.add(fmt::format("{} gemm {}{}: time over cuBLAS", het_type_name(het::type_of<T>()),
                           count == 1 ? "" : fmt::format("{} x ", count), n),
               times[0] / times[1], Bound::at_most, 1.05,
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
        resident_gemm<float>(report, context, *gpu, blas.get(), n);
    }
    for (const int n : {4096, 8192}) {
        resident_gemm<het::Float16>(report, context, *gpu, blas.get(), n);
        resident_gemm<het::BFloat16>(report, context, *gpu, blas.get(), n);
    }
    resident_gemm<float>(report, context, *gpu, blas.get(), 256, 1024);
    resident_gemm<het::Float16>(report, context, *gpu, blas.get(), 1024, 128);
}

} // namespace bench
