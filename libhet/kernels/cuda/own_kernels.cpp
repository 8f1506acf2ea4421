// SPDX-License-Identifier: MIT
#include "kernels/cuda/own_kernels.hpp"

#include "engines/cuda/source/nvrtc.hpp"

namespace het::core::cuda {

OwnKernels::OwnKernels(const char *entry, std::string_view source, Type type,
                       const Target &target) {
    const std::string text =
        fmt::format("using T = {};\nconstexpr int threads = {};\n{}",
                    type == HET_F32 ? "float" : "double", block_threads, source);
    const Cubin cubin = compile_unit({entry, text, entry, {}}, target.capability, target.cache_dir);
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, cubin.image.data()), "loading a kernel");
    module_.reset(module);
}

CUfunction OwnKernels::find(const char *name) const {
    CUfunction function = nullptr;
    check(cuModuleGetFunction(&function, module_.get(), name), "finding a kernel");
    return function;
}

} // namespace het::core::cuda
