// SPDX-License-Identifier: MIT
#include "engines/cuda/driver.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <utility>

// Since CUDA 12.8 the header redirects it to a function that earlier drivers lack.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent from,
                                       CUevent to); // NOLINT(readability-*)

namespace het::core::cuda {
namespace {

/// Sticky errors that not every supported cuda.h names: CUDA_ERROR_CONTAINED, _TENSOR_MEMORY_LEAK,
/// _MPS_CLIENT_TERMINATED and _EXTERNAL_DEVICE.
constexpr std::array newer_sticky_errors{226, 721, 810, 911};

int errno_of(CUresult result) {
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return ENOMEM;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return EINVAL;
    // After any of these, every call in the context fails.
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return ENODEV;
    default:
        return std::ranges::count(newer_sticky_errors, static_cast<int>(result)) != 0 ? ENODEV
                                                                                      : EIO;
    }
}

CUdeviceptr allocate(std::size_t bytes, CUmemoryPool pool, CUstream stream) {
    CUdeviceptr pointer = 0;
    const CUresult result = pool != nullptr ? cuMemAllocFromPoolAsync(&pointer, bytes, pool, stream)
                                            : cuMemAllocAsync(&pointer, bytes, stream);
    if (result != CUDA_SUCCESS) {
        check(result, fmt::format("allocating {} bytes", bytes).c_str());
    }
    return pointer;
}

} // namespace

void check(CUresult result, const char *what) {
    if (result != CUDA_SUCCESS) {
        const char *reason = nullptr;
        cuGetErrorString(result, &reason);
        throw Error(errno_of(result), "CUDA: {}: {}", what,
                    reason != nullptr ? reason : "unknown error");
    }
}

CUcontext current_context() {
    CUcontext context = nullptr;
    check(cuCtxGetCurrent(&context), "finding the context");
    return context;
}

Stream make_stream() {
    CUstream stream = nullptr;
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
    return Stream(stream);
}

Event make_event(bool timed) {
    CUevent event = nullptr;
    check(cuEventCreate(&event, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING),
          "making an event");
    return Event(event);
}

bool happened(CUevent event) {
    const CUresult result = cuEventQuery(event);
    if (result == CUDA_ERROR_NOT_READY) {
        return false;
    }
    check(result, "running a command");
    return true;
}

Seconds time_between(CUevent from, CUevent to) {
    float milliseconds = 0;
    check(cuEventElapsedTime(&milliseconds, from, to), "timing a command");
    return Seconds(milliseconds / 1e3);
}

DeviceBytes::DeviceBytes(std::size_t bytes, CUmemoryPool pool, CUstream stream)
    : DeviceBytes(allocate(bytes, pool, stream), stream) {
    check(cuMemsetD8Async(pointer_, 0, bytes, stream), "zeroing new memory");
}

DeviceBytes::DeviceBytes(DeviceBytes &&other) noexcept
    : pointer_(std::exchange(other.pointer_, 0)), stream_(other.stream_) {}

DeviceBytes::~DeviceBytes() {
    if (pointer_ != 0) {
        cuMemFreeAsync(pointer_, stream_);
    }
}

Scratch::Scratch(std::size_t bytes) {
    CUdeviceptr pointer = 0;
    check(cuMemAlloc(&pointer, bytes), "allocating scratch memory");
    data_.reset(std::bit_cast<std::byte *>(pointer));
}

void copy_on_stream(const Block &rows, CUstream stream) {
    const auto [to, from, width, height] = rows.joined();
    if (height == 1 || std::max(to.pitch, from.pitch) > INT_MAX) {
        for (std::size_t row = 0; row < height; ++row) {
            check(cuMemcpyAsync(device_pointer(to.data + (row * to.pitch)),
                                device_pointer(from.data + (row * from.pitch)), width, stream),
                  "copying");
        }
        return;
    }
    const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .srcDevice = device_pointer(from.data),
                             .srcPitch = from.pitch,
                             .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .dstDevice = device_pointer(to.data),
                             .dstPitch = to.pitch,
                             .WidthInBytes = width,
                             .Height = height};
    check(cuMemcpy2DAsync(&copy, stream), "copying");
}

} // namespace het::core::cuda
