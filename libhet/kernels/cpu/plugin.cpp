// SPDX-License-Identifier: MIT
#include "engines/cpu/device.hpp"
#include "kernels/cpu/kernels.hpp"

namespace het::core::cpu {
namespace {

using Function = void (*)(const Launch &, Team &);

class BuiltinProgram final : public HostProgram {
public:
    explicit BuiltinProgram(Function function) : function_(function) {}
    void run(const Launch &launch, Team &team) override { function_(launch, team); }

private:
    Function function_;
};

template <class T> Function function_for(Builtin builtin) {
    switch (builtin) {
    case Builtin::gemm:
        return gemm<T>;
    case Builtin::axpy:
        return axpy<T>;
    case Builtin::reduce:
        return reduce<T>;
    case Builtin::conv2d:
        return conv2d<T>;
    case Builtin::softmax:
        return softmax<T>;
    case Builtin::potrf:
        return potrf<T>;
    case Builtin::trsm:
        return trsm<T>;
    case Builtin::syrk:
        return syrk<T>;
    case Builtin::none:
        break;
    }
    throw Error(EINVAL, "not a built-in");
}

Function function_for(const Kernel &kernel) {
    if (kernel.type == HET_I8) {
        return gemm_i8;
    }
    return kernel.type == HET_F32 ? function_for<float>(kernel.builtin)
                                  : function_for<double>(kernel.builtin);
}

} // namespace
} // namespace het::core::cpu

void het_cpu_builtin(const het::core::Kernel &kernel,
                     std::unique_ptr<het::core::Program> &program) {
    using namespace het::core::cpu;
    program = std::make_unique<BuiltinProgram>(function_for(kernel));
}
