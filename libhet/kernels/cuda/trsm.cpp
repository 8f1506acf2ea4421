// SPDX-License-Identifier: MIT
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/own_kernels.hpp"
#include "kernels/cuda/programs.hpp"

namespace het::core::cuda {
namespace {

class TrsmF64 final : public CudaProgram {
public:
    TrsmF64() {
        warm_up(sizeof(double), [&](const Matrix &m, CUstream stream) { solve({m, m}, stream); });
    }

    ResultCheck enqueue(const Launch &launch, CUstream stream) override {
        solve(Systems::of(launch), stream);
        return {};
    }

private:
    void solve(const Systems &systems, CUstream stream) {
        const auto &[m, vectors] = systems;
        const double one = 1;
        check(cublasDtrsm(
                  blas_.on(stream), vectors.transposed ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT,
                  CUBLAS_FILL_MODE_UPPER, op(m.transposed == vectors.transposed),
                  CUBLAS_DIAG_NON_UNIT, count(vectors.stored.cols), count(vectors.stored.rows),
                  &one, data<double>(m), lead(m), data<double>(vectors), lead(vectors)),
              "trsm");
    }

    Blas blas_{HET_F64};
};

/// Halves the triangle until it fits a block of threads, which leaves most of the work to products.
/// cublasStrsm takes a third longer on large triangles, and more on small ones.
class TrsmF32 final : public CudaProgram {
public:
    explicit TrsmF32(const Target &target) : kernels_("substitute", source(), HET_F32, target) {
        warm_up(sizeof(float), [&](const Matrix &m, CUstream stream) { solve({m, m}, stream); });
    }

    ResultCheck enqueue(const Launch &launch, CUstream stream) override {
        solve(Systems::of(launch), stream);
        return {};
    }

private:
    static constexpr std::uint64_t block_order =
        128; ///< its triangle takes 42 KiB of shared memory
    static constexpr std::uint64_t block_vectors = 16;

    static std::string source() {
        return fmt::format("constexpr int block_order = {}, block_vectors = {};\n", block_order,
                           block_vectors) +
#include "trsm.cuh.inc"
            ;
    }

    void solve(const Systems &systems, CUstream stream) {
        systems.solve(
            block_order, [&](const Systems &block) { substitute(block, stream); },
            [&](const Matrix &a, const Matrix &b, const Matrix &c) {
                multiply(blas_.on(stream), -1.0F, a, b, 1.0F, c);
            });
    }

    void substitute(const Systems &systems, CUstream stream) const {
        const auto &[m, vectors] = systems;
        // Read from its last element backwards, an upper triangle is a lower one.
        const std::uint64_t start = m.transposed ? m.rows() - 1 : 0;
        const auto step = [sign = m.transposed ? -1 : 1](std::uint64_t size) {
            return sign * static_cast<std::int64_t>(size);
        };
        launch(substitute_, {ceil_div(vectors.rows(), block_vectors), 1}, stream,
               data<float>(m.row_range(start, start + 1).col_range(start, start + 1)),
               step(m.row_step()), step(m.col_step()), count(m.rows()),
               data<float>(vectors.col_range(start, start + 1)), vectors.row_step(),
               step(vectors.col_step()), vectors.rows());
    }

    Blas blas_{HET_F32};
    OwnKernels kernels_;
    CUfunction substitute_ = kernels_.find("substitute");
};

} // namespace

std::unique_ptr<CudaProgram> make_trsm(Type type, const Target &target) {
    if (type == HET_F32) {
        return std::make_unique<TrsmF32>(target);
    }
    return std::make_unique<TrsmF64>();
}

} // namespace het::core::cuda
