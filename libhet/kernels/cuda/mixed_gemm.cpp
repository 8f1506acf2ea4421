// SPDX-License-Identifier: MIT
// Products through cuBLAS's calls that take the types as arguments.
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/programs.hpp"

namespace het::core::cuda {
namespace {

cudaDataType data_type(Type type) {
    switch (type) {
    case HET_I8:
        return CUDA_R_8I;
    case HET_I32:
        return CUDA_R_32I;
    case HET_F16:
        return CUDA_R_16F;
    case HET_BF16:
        return CUDA_R_16BF;
    default:
        return type == HET_F32 ? CUDA_R_32F : CUDA_R_64F;
    }
}

cublasComputeType_t compute_type(Type factors) {
    switch (factors) {
    case HET_I8:
        return CUBLAS_COMPUTE_32I;
    case HET_F32:
        return CUBLAS_COMPUTE_32F_PEDANTIC;
    default:
        return factors == HET_F64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    }
}

/// cuBLAS wants 4-byte alignment, and doesn't promise that sums wrap, so they must not overflow.
bool suits_integers(const Product &p) {
    constexpr std::uint64_t longest = INT32_MAX / (128 * 128);
    const auto misalignment = (device_pointer(data<void>(p.a)) | device_pointer(data<void>(p.b)) |
                               static_cast<unsigned>(lead(p.a) | lead(p.b))) %
                              4;
    return misalignment == 0 && p.alpha.scalar<std::int32_t>() == 1 &&
           p.beta.scalar<std::int32_t>() == 0 && p.a.cols() > 0 && p.a.cols() <= longest;
}

class MixedGemm final : public CudaProgram {
public:
    MixedGemm(Type type, std::unique_ptr<CudaProgram> general)
        : type_(type), blas_(type), general_(std::move(general)) {}

    ResultCheck enqueue(const Launch &launch, CUstream stream) override {
        const Product product = Product::of(launch);
        const cublasStatus_t status = general_ && !suits_integers(product)
                                          ? CUBLAS_STATUS_NOT_SUPPORTED
                                          : call(blas_.on(stream), product);
        if (general_ && status == CUBLAS_STATUS_NOT_SUPPORTED) {
            return general_->enqueue(launch, stream);
        }
        check(status, "gemm");
        return {};
    }

private:
    cublasStatus_t call(cublasHandle_t blas, const Product &product) const {
        const auto &[a, b, c, alpha, beta, batch] = product;
        const cudaDataType factors = data_type(type_);
        const cudaDataType result = data_type(c.memory->shape().type);
        // cuBLAS reads them as numbers, and a Binding's bytes needn't be aligned.
        std::array<double, 2> scalars{};
        std::memcpy(scalars.data(), alpha.value, alpha.size);
        std::memcpy(&scalars[1], beta.value, beta.size);
        if (batch.count == 1) {
            return cublasGemmEx(blas, op(!b.transposed), op(a.transposed), count(c.cols()),
                                count(c.rows()), count(a.cols()), scalars.data(), data<void>(b),
                                factors, lead(b), data<void>(a), factors, lead(a), &scalars[1],
                                data<void>(c), result, lead(c), compute_type(type_),
                                CUBLAS_GEMM_DEFAULT);
        }
        const auto step = [](std::uint64_t elements) { return static_cast<long long>(elements); };
        return cublasGemmStridedBatchedEx(
            blas, op(!b.transposed), op(a.transposed), count(c.cols()), count(c.rows()),
            count(a.cols()), scalars.data(), data<void>(b), factors, lead(b), step(batch.b_step),
            data<void>(a), factors, lead(a), step(batch.a_step), &scalars[1], data<void>(c), result,
            lead(c), step(batch.c_step), count(batch.count), compute_type(type_),
            CUBLAS_GEMM_DEFAULT);
    }

    Type type_;
    Blas blas_;
    std::unique_ptr<CudaProgram> general_;
};

} // namespace

std::unique_ptr<CudaProgram> make_mixed_gemm(Type type, std::unique_ptr<CudaProgram> general) {
    return std::make_unique<MixedGemm>(type, std::move(general));
}

} // namespace het::core::cuda
