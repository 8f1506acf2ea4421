// SPDX-License-Identifier: MIT
#include "engines/cpu/device.hpp"
#include "kernels/cpu/kernels.hpp"

namespace het::core::cpu {
namespace {

class BuiltinProgram final : public HostProgram {
public:
    explicit BuiltinProgram(Function function) : function_(function) {}
    void run(const Launch &launch, Team &team) override { function_(launch, team); }

private:
    Function function_;
};

Function function_for(const Kernel &kernel) {
    if (is_gemm(kernel.builtin)) {
        return gemm;
    }
    for (const Function function : {dense_function(kernel), streaming_function(kernel)}) {
        if (function != nullptr) {
            return function;
        }
    }
    throw Error(EINVAL, "not a built-in");
}

} // namespace
} // namespace het::core::cpu

void het_cpu_builtin(const het::core::Kernel &kernel,
                     std::unique_ptr<het::core::Program> &program) {
    using namespace het::core::cpu;
    program = std::make_unique<BuiltinProgram>(function_for(kernel));
}
