// SPDX-License-Identifier: MIT
// Owners for the CUDA driver's handles. Each is made and destroyed with its context current.
#pragma once

#include "base/handle.hpp"
#include "base/shim_bypass.hpp"
#include "engines/cuda/pageable/block.hpp"
#include "engines/cuda/program.hpp"

namespace het::core::cuda {

/// Makes a context current for a scope, and leaves the caller's as it was.
///
/// While any thread captures a stream in CUDA's default mode, as torch.cuda.graph() does, other
/// threads' allocations and queries fail and spoil that capture, unless they have declared that
/// they have nothing to do with it. This declares so, for the scope. It also tells the shim of `het
/// exec` that the launches are libhet's.
class ContextGuard {
public:
    explicit ContextGuard(CUcontext context) {
        CUcontext before = nullptr;
        pushed_ = (cuCtxGetCurrent(&before) != CUDA_SUCCESS || before != context) &&
                  cuCtxPushCurrent(context) == CUDA_SUCCESS;
        cuThreadExchangeStreamCaptureMode(&mode_);
        bypass_shim(1);
    }
    ContextGuard(const ContextGuard &) = delete;
    ContextGuard &operator=(const ContextGuard &) = delete;
    ~ContextGuard() {
        bypass_shim(-1);
        cuThreadExchangeStreamCaptureMode(&mode_);
        if (pushed_) {
            cuCtxPopCurrent(nullptr);
        }
    }

private:
    static void bypass_shim(int change) {
        if (&het_shim_bypass != nullptr) {
            het_shim_bypass(change);
        }
    }

    bool pushed_;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

using Stream = Owned<CUstream, cuStreamDestroy>;
using Event = Owned<CUevent, cuEventDestroy>;

CUcontext current_context();
Stream make_stream();
Event make_event(bool timed);

/// Whether the event has happened. Throws if its stream has failed.
bool happened(CUevent event);

/// Of two timed events that have happened, in either order.
Seconds time_between(CUevent from, CUevent to);

/// Calls `body`. What it enqueued before a failure must not outlive the command's buffers.
template <class Body> void drain_on_failure(CUstream stream, const Body &body) {
    try {
        body();
    } catch (...) {
        cuStreamSynchronize(stream);
        throw;
    }
}

inline CUdeviceptr device_pointer(const void *address) {
    return reinterpret_cast<CUdeviceptr>(address);
}

/// Zeroed device memory from a pool, which takes microseconds where cuMemAlloc takes hundreds.
class DeviceBytes {
public:
    /// Ready for work on `stream`, and freed there. A null pool is the device's default one.
    DeviceBytes(std::size_t bytes, CUmemoryPool pool, CUstream stream);
    DeviceBytes(DeviceBytes &&other) noexcept;
    ~DeviceBytes();

    template <class T = std::byte> [[nodiscard]] T *data() const {
        return reinterpret_cast<T *>(pointer_); // NOLINT(performance-no-int-to-ptr)
    }

private:
    DeviceBytes(CUdeviceptr pointer, CUstream stream) : pointer_(pointer), stream_(stream) {}

    CUdeviceptr pointer_;
    CUstream stream_;
};

/// Device memory that a program keeps for its launches, on whichever stream. It isn't zeroed.
class Scratch {
public:
    explicit Scratch(std::size_t bytes);

    [[nodiscard]] std::byte *data() const { return data_.get(); }

private:
    static void free(std::byte *data) { cuMemFree(device_pointer(data)); }

    Owned<std::byte *, free> data_;
};

/// Between any two memories that the device reaches. The host's should be pinned, or it may block.
void copy_on_stream(const Block &rows, CUstream stream);

} // namespace het::core::cuda

/// From the plug-in het-cuda-kernels, which keeps cuBLAS and cuSOLVER out of programs that don't
/// need them. For i8 gemm, `program` comes in as the one for shapes that cuBLAS doesn't take.
extern "C" [[gnu::visibility("default")]] void
het_cuda_builtin(const het::core::Kernel &kernel, const het::core::cuda::Target &target,
                 std::unique_ptr<het::core::cuda::CudaProgram> &program);
