// SPDX-License-Identifier: MIT
// gemm and the Cholesky tiles on cuBLAS and cuSOLVER, in full precision (no TF32). These libraries
// are column-major, so they see each of our matrices as its transpose.
#include "base/element.hpp"
#include "engines/cuda/driver.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <cmath>

namespace het::core::cuda {
namespace {

void check(cublasStatus_t status, const char *what) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        throw Error(status == CUBLAS_STATUS_ALLOC_FAILED ? ENOMEM : EIO, "cuBLAS: {}: {}", what,
                    cublasGetStatusString(status));
    }
}

void check(cusolverStatus_t status, const char *what) {
    if (status != CUSOLVER_STATUS_SUCCESS) {
        throw Error(status == CUSOLVER_STATUS_ALLOC_FAILED ? ENOMEM : EIO,
                    "cuSOLVER: {}: status {}", what, static_cast<int>(status));
    }
}

using cuda::check;

int count(std::uint64_t size) { return static_cast<int>(size); }
/// The libraries check it even for a single row, of which the device may hold only a part.
int lead(const Binding &arg) { return count(std::max(arg.pitch(), arg.view.cols)); }
cublasOperation_t op(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

/// Where line `first` starts: a row, or a column if `transposed`.
template <class T> T *line(const Binding &arg, bool transposed, std::uint64_t first) {
    return arg.data<T>() + (first * (transposed ? 1 : arg.pitch()));
}

/// Each program has a handle of its own, so that one can be made while another is in use.
class BlasProgram : public CudaProgram {
protected:
    BlasProgram() {
        cublasHandle_t handle = nullptr;
        check(cublasCreate(&handle), "starting");
        handle_.reset(handle);
    }

    cublasHandle_t on(CUstream stream) {
        if (stream != stream_) {
            check(cublasSetStream(handle_.get(), stream_ = stream), "choosing a stream");
            check(cublasSetWorkspace(handle_.get(), workspace_.data(), workspace_bytes),
                  "choosing a stream");
        }
        return handle_.get();
    }

private:
    /// Without one of ours, cuBLAS would allocate anew in each replay of a graph.
    static constexpr std::size_t workspace_bytes = 32U << 20U;

    Scratch workspace_{workspace_bytes};
    Owned<cublasHandle_t, cublasDestroy> handle_;
    CUstream stream_ = nullptr;
};

/// The slice's part of a product, in the order of cuBLAS's arguments: c' = op(b)' op(a)'.
template <class T, class Sum> struct Product {
    explicit Product(const Launch &launch)
        : trans_a(launch.args[5].scalar<int>() != 0), trans_b(launch.args[6].scalar<int>() != 0),
          n(count(launch.slice.size(0))), m(count(launch.slice.size(1))),
          k(count(trans_a ? launch.args[0].view.rows : launch.args[0].view.cols)),
          alpha(launch.args[3].scalar<Sum>()), beta(launch.args[4].scalar<Sum>()),
          b(line<T>(launch.args[1], !trans_b, launch.slice.begin[0])),
          a(line<T>(launch.args[0], trans_a, launch.slice.begin[1])),
          c(line<Sum>(launch.args[2], false, launch.slice.begin[1]) + launch.slice.begin[0]),
          ldb(lead(launch.args[1])), lda(lead(launch.args[0])), ldc(lead(launch.args[2])) {}

    bool trans_a, trans_b;
    int n, m, k;
    Sum alpha, beta;
    const T *b, *a;
    Sum *c;
    int ldb, lda, ldc;
};

template <class T> class Gemm final : public BlasProgram {
public:
    Verdict enqueue(const Launch &launch, CUstream stream) override {
        const Product<T, T> p(launch);
        check(by_type<T>(cublasSgemm, cublasDgemm)(on(stream), op(p.trans_b), op(p.trans_a), p.n,
                                                   p.m, p.k, &p.alpha, p.b, p.ldb, p.a, p.lda,
                                                   &p.beta, p.c, p.ldc),
              "gemm");
        return {};
    }
};

class GemmI8 final : public BlasProgram {
public:
    explicit GemmI8(std::unique_ptr<CudaProgram> general) : general_(std::move(general)) {}

    /// cuBLAS wants 4-byte alignment, and doesn't promise that sums wrap, so they must not
    /// overflow.
    static bool suits(const Product<std::int8_t, std::int32_t> &p) {
        constexpr int longest = INT32_MAX / (128 * 128);
        const auto misalignment =
            (device_pointer(p.a) | device_pointer(p.b) | static_cast<unsigned>(p.lda | p.ldb)) % 4;
        return misalignment == 0 && p.alpha == 1 && p.beta == 0 && p.k > 0 && p.k <= longest;
    }

    Verdict enqueue(const Launch &launch, CUstream stream) override {
        const Product<std::int8_t, std::int32_t> p(launch);
        const cublasStatus_t status =
            !suits(p)
                ? CUBLAS_STATUS_NOT_SUPPORTED
                : cublasGemmEx(on(stream), op(p.trans_b), op(p.trans_a), p.n, p.m, p.k, &p.alpha,
                               p.b, CUDA_R_8I, p.ldb, p.a, CUDA_R_8I, p.lda, &p.beta, p.c,
                               CUDA_R_32I, p.ldc, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
        if (status == CUBLAS_STATUS_NOT_SUPPORTED) {
            return general_->enqueue(launch, stream);
        }
        check(status, "gemm");
        return {};
    }

private:
    std::unique_ptr<CudaProgram> general_;
};

template <class T> class Trsm final : public BlasProgram {
public:
    Verdict enqueue(const Launch &launch, CUstream stream) override {
        const Binding &l = launch.args[0];
        const Binding &b = launch.args[1];
        const bool left = launch.args[2].scalar<int>() != 0;
        const int systems = count(launch.slice.size(0));
        const int n = count(l.view.rows);
        const T one = 1;
        check(by_type<T>(cublasStrsm, cublasDtrsm)(
                  on(stream), left ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                  op(launch.args[3].scalar<int>() != 0), CUBLAS_DIAG_NON_UNIT, left ? systems : n,
                  left ? n : systems, &one, l.data<T>(), lead(l),
                  line<T>(b, left, launch.slice.begin[0]), lead(b)),
              "trsm");
        return {};
    }
};

template <class T> class Syrk final : public BlasProgram {
public:
    Verdict enqueue(const Launch &launch, CUstream stream) override {
        const Binding &a = launch.args[0];
        const Binding &c = launch.args[1];
        const T alpha = launch.args[2].scalar<T>();
        const T beta = launch.args[3].scalar<T>();
        check(by_type<T>(cublasSsyrk, cublasDsyrk)(
                  on(stream), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, count(a.view.rows),
                  count(a.view.cols), &alpha, a.data<T>(), lead(a), &beta, c.data<T>(), lead(c)),
              "syrk");
        return {};
    }
};

template <class T> class Potrf final : public CudaProgram {
public:
    Potrf() {
        cusolverDnHandle_t handle = nullptr;
        check(cusolverDnCreate(&handle), "starting");
        handle_.reset(handle);
    }

    [[nodiscard]] bool judged() const override { return true; }

    Verdict enqueue(const Launch &launch, CUstream stream) override {
        const Binding &a = launch.args[0];
        const std::size_t n = a.view.rows;
        int elements = 0;
        check(cusolverDnSetStream(handle_.get(), stream), "choosing a stream");
        check(by_type<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize)(
                  handle_.get(), CUBLAS_FILL_MODE_UPPER, count(n), a.data<T>(), lead(a), &elements),
              "potrf");
        const DeviceBytes workspace((static_cast<std::size_t>(elements) + 1) * sizeof(T), nullptr,
                                    stream);
        // The diagonal, since later jobs may overwrite it and NaN must be found, and then `info`.
        auto report = std::make_shared<DeviceBytes>((n + 1) * sizeof(T), nullptr, stream);
        check(by_type<T>(cusolverDnSpotrf, cusolverDnDpotrf)(
                  handle_.get(), CUBLAS_FILL_MODE_UPPER, count(n), a.data<T>(), lead(a),
                  workspace.data<T>(), elements, reinterpret_cast<int *>(report->data<T>() + n)),
              "potrf");
        copy_rows({report->data(), sizeof(T)}, {a.data<std::byte>(), (a.pitch() + 1) * sizeof(T)},
                  sizeof(T), n, stream);
        return [this, report, n] { judge(*report, n); };
    }

private:
    void judge(const DeviceBytes &report, std::size_t n) const {
        std::vector<T> diagonal(n + 1);
        check(cuMemcpyDtoHAsync(diagonal.data(), device_pointer(report.data()),
                                diagonal.size() * sizeof(T), reports_.get()),
              "potrf");
        check(cuStreamSynchronize(reports_.get()), "potrf");
        int info = 0;
        std::memcpy(&info, &diagonal[n], sizeof info);
        for (std::size_t row = 0; row < n; ++row) {
            if (count(row + 1) == info || std::isnan(diagonal[row])) {
                throw not_positive_definite(row + 1);
            }
        }
    }

    Owned<cusolverDnHandle_t, cusolverDnDestroy> handle_;
    Stream reports_ = make_stream();
};

template <class T> std::unique_ptr<CudaProgram> program_for(Builtin builtin) {
    switch (builtin) {
    case Builtin::gemm:
        return std::make_unique<Gemm<T>>();
    case Builtin::potrf:
        return std::make_unique<Potrf<T>>();
    case Builtin::trsm:
        return std::make_unique<Trsm<T>>();
    case Builtin::syrk:
        return std::make_unique<Syrk<T>>();
    default:
        throw Error(EINVAL, "not a dense built-in");
    }
}

} // namespace
} // namespace het::core::cuda

void het_cuda_builtin(const het::core::Kernel &kernel,
                      std::unique_ptr<het::core::cuda::CudaProgram> &program) {
    using namespace het::core::cuda;
    if (kernel.type == HET_I8) {
        program = std::make_unique<GemmI8>(std::move(program));
    } else {
        program = kernel.type == HET_F32 ? program_for<float>(kernel.builtin)
                                         : program_for<double>(kernel.builtin);
    }
}
