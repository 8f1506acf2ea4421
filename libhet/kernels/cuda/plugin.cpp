// SPDX-License-Identifier: MIT
#include "kernels/cuda/programs.hpp"

void het_cuda_builtin(const het::core::Kernel &kernel, const het::core::cuda::Target &target,
                      std::unique_ptr<het::core::cuda::CudaProgram> &program) {
    using namespace het::core;
    switch (kernel.builtin) {
    case Builtin::gemm:
    case Builtin::gemm_batched:
        program = kernel.builtin == Builtin::gemm && accumulator_of(kernel.type) == kernel.type
                      ? cuda::make_gemm(kernel.type, target)
                      : cuda::make_mixed_gemm(kernel.type, std::move(program));
        break;
    case Builtin::potrf:
        program = cuda::make_potrf(kernel.type, target);
        break;
    case Builtin::trsm:
        program = cuda::make_trsm(kernel.type, target);
        break;
    case Builtin::syrk:
        program = cuda::make_syrk(kernel.type, target);
        break;
    default:
        throw Error(EINVAL, "not a dense built-in");
    }
}
