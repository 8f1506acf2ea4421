// SPDX-License-Identifier: MIT
#include "kernels/cuda/blas.hpp"

namespace het::core::cuda {

void check(cublasStatus_t status, const char *what) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        throw Error(status == CUBLAS_STATUS_ALLOC_FAILED ? ENOMEM : EIO, "cuBLAS: {}: {}", what,
                    cublasGetStatusString(status));
    }
}

Blas::Blas(Type type)
    : handle_([](cublasHandle_t *made) { check(cublasCreate(made), "starting"); }) {
    // In the default mode, NVIDIA_TF32_OVERRIDE=1 would round float32 factors to 10 bits, and
    // partial sums of a 16-bit result could be rounded to 16 bits.
    const cublasMath_t others =
        is_half(type) ? CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION : CUBLAS_DEFAULT_MATH;
    check(cublasSetMathMode(handle_.get(), type == HET_F32 ? CUBLAS_PEDANTIC_MATH : others),
          "starting");
}

cublasHandle_t Blas::on(CUstream stream) {
    if (stream != stream_) {
        check(cublasSetStream(handle_.get(), stream), "choosing a stream");
        check(cublasSetWorkspace(handle_.get(), workspace_.data(), workspace_bytes),
              "choosing a stream");
        stream_ = stream;
    }
    return handle_.get();
}

void warm_up(std::size_t element_size,
             const std::function<void(const Matrix &, CUstream)> &enqueue) {
    // Capturing would load the code without running it, but makes cudaDeviceSynchronize() fail in
    // the program's other threads meanwhile.
    constexpr std::array<std::uint64_t, 2> orders{256, 1920};
    const Stream stream = make_stream();
    try {
        const DeviceBytes zeros(orders.back() * orders.back() * element_size, nullptr,
                                stream.get());
        for (const std::uint64_t order : orders) {
            Memory memory({HET_OPAQUE, element_size, order, order}, zeros.data());
            drain_on_failure(stream.get(),
                             [&] { enqueue({&memory, memory.shape().whole()}, stream.get()); });
        }
    } catch (const Error &error) {
        if (error.code() != ENOMEM) {
            throw;
        }
    }
    check(cuStreamSynchronize(stream.get()), "loading code");
}

} // namespace het::core::cuda
