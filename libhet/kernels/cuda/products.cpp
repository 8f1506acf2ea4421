// SPDX-License-Identifier: MIT
// gemm and syrk.
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/programs.hpp"

namespace het::core::cuda {
namespace {

/// On Hopper, large float32 products run up to a sixth faster if both factors are stored by
/// columns. Transposing them first costs a twentieth at most.
class Transposer {
public:
    Transposer(bool float32, const Target &target)
        : pays_(float32 && target.capability / 10 == 9) {}

    /// Whether by_columns() is worth using for a product of this size, and has room for it.
    bool suits(const Matrix &c, std::uint64_t depth) {
        constexpr std::uint64_t least_side = 3072;
        constexpr std::uint64_t least_depth = 1024;
        if (!pays_ || std::min(c.rows(), c.cols()) < least_side || depth < least_depth ||
            std::max(padded(c.rows()), padded(c.cols())) * depth * sizeof(float) > half_bytes) {
            return false;
        }
        if (!scratch_) {
            try {
                scratch_.emplace(2 * half_bytes);
            } catch (const Error &) {
                pays_ = false;
            }
        }
        return pays_;
    }

    /// `factor`, or a copy of it in one of two places that lasts until that is next used.
    Matrix by_columns(cublasHandle_t blas, const Matrix &factor, std::size_t place) {
        if (factor.transposed || !scratch_) {
            return factor;
        }
        Memory &memory = copies_.at(place).emplace(
            Shape{HET_F32, sizeof(float), factor.cols(), padded(factor.rows())},
            scratch_->data() + (place * half_bytes));
        const Matrix copy{&memory, {0, 0, factor.cols(), factor.rows()}, true};
        const float one = 1;
        const float zero = 0;
        check(cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, count(factor.rows()),
                          count(factor.cols()), &one, data<float>(factor), lead(factor), &zero,
                          data<float>(copy), lead(copy), data<float>(copy), lead(copy)),
              "transposing");
        return copy;
    }

private:
    /// A tile of 4,096.
    static constexpr std::size_t half_bytes = 64U << 20U;

    static std::uint64_t padded(std::uint64_t size) { return ceil_div(size, 32) * 32; }

    bool pays_;
    std::optional<Scratch> scratch_;
    std::array<std::optional<Memory>, 2> copies_;
};

template <class T> class Gemm final : public CudaProgram {
public:
    explicit Gemm(const Target &target) : transposer_(std::is_same_v<T, float>, target) {
        warm_up(sizeof(T), [&](const Matrix &m, CUstream stream) {
            multiply<T>(blas_.on(stream), 1, m, m.flipped(), 0, m);
            multiply<T>(blas_.on(stream), -1, m, m, 1, m);
            multiply<T>(blas_.on(stream), -1, m.flipped(), m.flipped(), 1, m);
        });
    }

    ResultCheck enqueue(const Launch &launch, CUstream stream) override {
        auto [a, b, c, alpha, beta, batch] = Product::of(launch);
        cublasHandle_t blas = blas_.on(stream);
        if (!(a.transposed && b.transposed) && transposer_.suits(c, a.cols())) {
            a = transposer_.by_columns(blas, a, 0);
            b = transposer_.by_columns(blas, b, 1);
        }
        multiply(blas, alpha.scalar<T>(), a, b, beta.scalar<T>(), c);
        return {};
    }

private:
    Blas blas_{by_type<T>(HET_F32, HET_F64)};
    Transposer transposer_;
};

template <class T> class Syrk final : public CudaProgram {
public:
    explicit Syrk(const Target & /*target*/) {
        warm_up(sizeof(T), [&](const Matrix &m, CUstream stream) { update(-1, m, 1, m, stream); });
    }

    ResultCheck enqueue(const Launch &launch, CUstream stream) override {
        update(launch.args[2].scalar<T>(), Matrix::of(launch.args[0]), launch.args[3].scalar<T>(),
               Matrix::of(launch.args[1]), stream);
        return {};
    }

private:
    void update(T alpha, const Matrix &a, T beta, const Matrix &c, CUstream stream) {
        check(by_type<T>(cublasSsyrk, cublasDsyrk)(
                  blas_.on(stream), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, count(a.rows()),
                  count(a.cols()), &alpha, data<T>(a), lead(a), &beta, data<T>(c), lead(c)),
              "syrk");
    }

    Blas blas_{by_type<T>(HET_F32, HET_F64)};
};

} // namespace

std::unique_ptr<CudaProgram> make_gemm(Type type, const Target &target) {
    return make_typed<Gemm>(type, target);
}

std::unique_ptr<CudaProgram> make_syrk(Type type, const Target &target) {
    return make_typed<Syrk>(type, target);
}

} // namespace het::core::cuda
