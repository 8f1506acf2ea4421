// SPDX-License-Identifier: MIT
// gemm on data that is already on the GPU, against cuBLAS called directly.
#include "harness.hpp"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <fmt/core.h>

namespace bench {
namespace {

/// Zero is success in both libraries.
void check(int status) {
    if (status != 0) {
        throw std::runtime_error(fmt::format("a direct CUDA call failed with status {}", status));
    }
}

std::shared_ptr<float> on_gpu(const std::vector<float> &values) {
    void *memory = nullptr;
    check(cudaMalloc(&memory, values.size() * sizeof(float)));
    std::shared_ptr<float> owner(static_cast<float *>(memory), cudaFree);
    check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
    return owner;
}

void resident_gemm(Report &report, het::Context &context, het::Device gpu, cublasHandle_t blas,
                   int n) {
    const auto size = static_cast<std::size_t>(n);
    auto as = random_floats(size * size, 1);
    auto bs = random_floats(as.size(), 2);
    const het::Buffer a(context, as, size, size);
    const het::Buffer b(context, bs, size, size);
    const het::Buffer<float> c(context, size, size);
    const auto direct_a = on_gpu(as);
    const auto direct_b = on_gpu(bs);
    const auto direct_c = on_gpu(bs);
    const float one = 1;
    const float zero = 0;
    het::gemm(context, a, b, c, {}, {.device = gpu}).wait();
    const auto times =
        race({[&] { het::gemm(context, a, b, c).wait(); },
              [&] {
                  check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, direct_b.get(),
                                    n, direct_a.get(), n, &zero, direct_c.get(), n));
                  check(cudaStreamSynchronize(nullptr));
              }},
             0.1);
    std::vector<float> direct(as.size());
    check(cudaMemcpy(direct.data(), direct_c.get(), direct.size() * sizeof(float),
                     cudaMemcpyDeviceToHost));
    expect_same(c.read(), direct, "gemm on the GPU");
    report.add(fmt::format("resident gemm {}: time over cuBLAS", n), times[0] / times[1],
               Bound::at_most, 1.05,
               fmt::format("{} and {}", duration(times[0]), duration(times[1])));
}

} // namespace

void gpu_kernels(Report &report) {
    het::Context context;
    const auto gpu = find_device(context, "gpu0/cuda");
    if (!gpu) {
        report.skip("resident gemm against cuBLAS", "this machine has no CUDA device");
        return;
    }
    gpu->open();
    cublasHandle_t blas = nullptr;
    check(cublasCreate(&blas));
    const std::shared_ptr<void> owner(blas, cublasDestroy);
    for (const int n : {2048, 4096, 8192}) {
        resident_gemm(report, context, *gpu, blas, n);
    }
}

} // namespace bench
