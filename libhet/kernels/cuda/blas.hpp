// SPDX-License-Identifier: MIT
// cuBLAS on our matrices. It is column-major, so it sees each as its transpose.
#pragma once

#include "base/element.hpp"
#include "engines/cuda/driver.hpp"
#include "kernels/cuda/pooled_handle.hpp"
#include "kernels/portable/operands.hpp"

#include <cublas_v2.h>

namespace het::core::cuda {

using portable::Matrix;
using portable::Product;
using portable::Systems;

void check(cublasStatus_t status, const char *what);

inline int count(std::uint64_t size) { return static_cast<int>(size); }
/// The libraries check it even for a single row, of which the device may hold only a part.
inline int lead(const Matrix &matrix) {
    return count(std::max(matrix.pitch(), matrix.stored.cols));
}
inline cublasOperation_t op(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

template <class T> T *data(const Matrix &matrix) {
    return reinterpret_cast<T *>(matrix.memory->address(matrix.stored));
}

/// Each program has its own cuBLAS handle, so that one can be made while another is in use.
class Blas {
public:
    /// `type` is that of the factors.
    explicit Blas(Type type);

    cublasHandle_t on(CUstream stream);

private:
    /// With its own workspace, cuBLAS allocates nothing during a launch.
    static constexpr std::size_t workspace_bytes = 32U << 20U;

    Scratch workspace_{workspace_bytes};
    PooledHandle<cublasHandle_t> handle_;
    CUstream stream_ = nullptr;
};

/// c = alpha a b' + beta c
template <class T>
void multiply(cublasHandle_t blas, T alpha, const Matrix &a, const Matrix &b, T beta,
              const Matrix &c) {
    if (c.transposed) {
        multiply(blas, alpha, b, a, beta, c.flipped());
        return;
    }
    check(by_type<T>(cublasSgemm, cublasDgemm)(blas, op(!b.transposed), op(a.transposed),
                                               count(c.cols()), count(c.rows()), count(a.cols()),
                                               &alpha, data<T>(b), lead(b), data<T>(a), lead(a),
                                               &beta, data<T>(c), lead(c)),
          "gemm");
}

/// The libraries load a kernel's code when it is first launched, which takes tens of milliseconds.
/// To load it now, this calls `enqueue` with a small and a large square of zeros, on a stream
/// of its own, and waits. It does nothing if the device has no room for them.
void warm_up(std::size_t element_size,
             const std::function<void(const Matrix &, CUstream)> &enqueue);

} // namespace het::core::cuda
