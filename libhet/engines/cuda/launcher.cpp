// SPDX-License-Identifier: MIT
#include "engines/cuda/launcher.hpp"

#include <atomic>

namespace het::core::cuda {

StreamLauncher::~StreamLauncher() {
    for (CUstream branch : branches_) {
        if (cuEventRecord(event_.get(), branch) != CUDA_SUCCESS ||
            cuStreamWaitEvent(stream_, event_.get(), 0) != CUDA_SUCCESS) {
            cuStreamSynchronize(branch);
        }
    }
}

void StreamLauncher::branch(CUstream side) {
    constexpr const char *what = "running parts of a launch at once";
    if (!event_) {
        event_ = make_event(false);
        check(cuEventRecord(event_.get(), stream_), what);
    }
    if (std::erase(branches_, side) == 0) {
        check(cuStreamWaitEvent(side, event_.get(), 0), what);
    }
    branches_.push_back(side);
}

void StreamLauncher::launch(const het_launch &kernel) {
    check(cuLaunchKernel(static_cast<CUfunction>(kernel.function), kernel.grid[0], kernel.grid[1],
                         kernel.grid[2], kernel.block[0], kernel.block[1], kernel.block[2],
                         kernel.shared_bytes, current(), kernel.params, nullptr),
          "launching a kernel");
    launched_ = true;
}

void StreamLauncher::store(CUdeviceptr word, std::uint32_t value) {
    check(cuMemsetD32Async(word, value, 1, current()), "setting a kernel's variable");
}

CudaProgram::ResultCheck KernelProgram::enqueue(const Launch &launch, CUstream stream) {
    StreamLauncher launcher(stream);
    return submit_or_refuse(launch, launcher);
}

std::uint64_t KernelProgram::next_serial() {
    static std::atomic<std::uint64_t> made{0};
    return ++made;
}

CudaProgram::ResultCheck KernelProgram::submit_or_refuse(const Launch &launch,
                                                         StreamLauncher &launcher) {
    try {
        return submit(launch, launcher);
    } catch (const Error &error) {
        fail_launch(error, launcher.launched());
    }
}

} // namespace het::core::cuda
