// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/driver.hpp"

namespace het::core::cuda {

/// CUDA source for what the libraries lack or do slowly, compiled and loaded.
class OwnKernels {
public:
    /// `source` sees the element type as `T`. Its kernels are `extern "C"`, and `entry` is one.
    OwnKernels(const char *entry, std::string_view source, Type type, const Target &target);

    [[nodiscard]] CUfunction find(const char *name) const;

private:
    Owned<CUmodule, cuModuleUnload> module_;
};

/// Every block of these kernels has this many threads.
inline constexpr unsigned block_threads = 256;

/// The arguments must have exactly the types of the kernel's parameters.
template <class... Args>
void launch(CUfunction kernel, std::array<std::uint64_t, 2> blocks, CUstream stream, Args... args) {
    std::array parameters{static_cast<void *>(&args)...};
    check(cuLaunchKernel(kernel, static_cast<unsigned>(blocks[0]), static_cast<unsigned>(blocks[1]),
                         1, block_threads, 1, 1, 0, stream, parameters.data(), nullptr),
          "launching a kernel");
}

} // namespace het::core::cuda
