// SPDX-License-Identifier: MIT
// gemm and the Cholesky tiles on cuBLAS and cuSOLVER, in full precision (no TF32).
#pragma once

#include "engines/cuda/driver.hpp"

namespace het::core::cuda {

/// `type` is f32 or f64.
std::unique_ptr<CudaProgram> make_gemm(Type type, const Target &target);
std::unique_ptr<CudaProgram> make_syrk(Type type, const Target &target);
std::unique_ptr<CudaProgram> make_trsm(Type type, const Target &target);
std::unique_ptr<CudaProgram> make_potrf(Type type, const Target &target);
/// gemm_batched, and gemm on 8 or 16 bits. For i8, `general` is for the shapes that cuBLAS doesn't
/// take.
std::unique_ptr<CudaProgram> make_mixed_gemm(Type type, std::unique_ptr<CudaProgram> general);

template <template <class> class ProgramOf>
std::unique_ptr<CudaProgram> make_typed(Type type, const Target &target) {
    if (type == HET_F32) {
        return std::make_unique<ProgramOf<float>>(target);
    }
    return std::make_unique<ProgramOf<double>>(target);
}

} // namespace het::core::cuda
