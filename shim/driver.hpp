// SPDX-License-Identifier: MIT
// The part of CUDA's driver API that the shim hooks or calls. A symbol's signature never changes:
// a new one gets a new suffix. A symbol that isn't listed here reaches the driver directly.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace het::shim {

using Result = int; ///< CUresult
inline constexpr Result success = 0;
inline constexpr Result out_of_memory = 2;
inline constexpr Result not_ready = 600;
inline constexpr Result not_supported = 801;

using Ordinal = int; ///< CUdevice: its place among the devices that the process sees
using Context = struct OpaqueContext *;
using Stream = struct OpaqueStream *;
using Event = struct OpaqueEvent *;
using Pool = struct OpaquePool *;
using Address = std::uint64_t;  ///< CUdeviceptr
using Physical = std::uint64_t; ///< CUmemGenericAllocationHandle
using Uuid = std::array<std::uint8_t, 16>;

/// The first members of CUlaunchConfig.
struct LaunchConfig {
    std::array<unsigned, 7> shape; ///< the grid, the block and the bytes of shared memory
    Stream stream;
};

/// CUDA_LAUNCH_PARAMS.
struct LaunchParams {
    void *function;
    LaunchConfig config;
    void **arguments;
};

/// The first members of both CUmemAllocationProp and CUmemPoolProps.
struct MemoryProperties {
    [[nodiscard]] bool on_device() const { return location_type == 1; }

    int type, handle_types, location_type;
    Ordinal location_id;
};

/// CUDA_ARRAY_DESCRIPTOR and CUDA_ARRAY3D_DESCRIPTOR.
struct ArrayShape {
    std::size_t width, height;
    unsigned format, channels;
};
struct ArrayShape3D {
    std::size_t width, height, depth;
    unsigned format, channels, flags;
};

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HET_SHAPE unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
    unsigned block_y, unsigned block_z, unsigned shared
/// A call's "_ptsz" variant takes the null stream to mean the calling thread's default stream.
#define HET_BOTH(X, name, ...) X(name, __VA_ARGS__) X(name##_ptsz, __VA_ARGS__)

#define HET_HOOKED_CALLS(X) \
    X(cuInit, unsigned flags) \
    X(cuGetProcAddress, const char *name, void **function, int version, std::uint64_t flags) \
    X(cuGetProcAddress_v2, const char *name, void **function, int version, std::uint64_t flags, int *status) \
    X(cuCtxDestroy, Context context) \
    X(cuCtxDestroy_v2, Context context) \
    X(cuCtxDetach, Context context) \
    X(cuGreenCtxDestroy, void *green) \
    X(cuDevicePrimaryCtxRelease, Ordinal device) \
    X(cuDevicePrimaryCtxRelease_v2, Ordinal device) \
    X(cuDevicePrimaryCtxReset, Ordinal device) \
    X(cuDevicePrimaryCtxReset_v2, Ordinal device) \
    HET_BOTH(X, cuLaunchKernel, void *function, HET_SHAPE, Stream stream, void **arguments, void **extra) \
    HET_BOTH(X, cuLaunchKernelEx, const LaunchConfig *config, void *function, void **arguments, void **extra) \
    HET_BOTH(X, cuLaunchCooperativeKernel, void *function, HET_SHAPE, Stream stream, void **arguments) \
    HET_BOTH(X, cuGraphLaunch, void *graph, Stream stream) \
    X(cuLaunchCooperativeKernelMultiDevice, LaunchParams *launches, unsigned count, unsigned flags) \
    X(cuLaunch, void *function) \
    X(cuLaunchGrid, void *function, int width, int height) \
    X(cuLaunchGridAsync, void *function, int width, int height, Stream stream) \
    X(cuMemGetInfo_v2, std::size_t *free, std::size_t *total) \
    X(cuDeviceTotalMem_v2, std::size_t *total, Ordinal device) \
    X(cuMemAlloc_v2, Address *address, std::size_t bytes) \
    X(cuMemAllocPitch_v2, Address *address, std::size_t *pitch, std::size_t width, std::size_t height, unsigned element) \
    X(cuMemAllocManaged, Address *address, std::size_t bytes, unsigned flags) \
    X(cuMemFree_v2, Address address) \
    X(cuArrayCreate_v2, void **array, const ArrayShape *shape) \
    X(cuArray3DCreate_v2, void **array, const ArrayShape3D *shape) \
    X(cuArrayDestroy, void *array) \
    X(cuMipmappedArrayCreate, void **array, const ArrayShape3D *shape, unsigned levels) \
    X(cuMipmappedArrayDestroy, void *array) \
    X(cuMemPoolCreate, Pool *pool, const MemoryProperties *properties) \
    X(cuMemPoolDestroy, Pool pool) \
    HET_BOTH(X, cuMemAllocAsync, Address *address, std::size_t bytes, Stream stream) \
    HET_BOTH(X, cuMemAllocFromPoolAsync, Address *address, std::size_t bytes, Pool pool, Stream stream) \
    HET_BOTH(X, cuMemFreeAsync, Address address, Stream stream) \
    X(cuMemCreate, Physical *memory, std::size_t bytes, const MemoryProperties *properties, std::uint64_t flags) \
    X(cuMemRetainAllocationHandle, Physical *memory, void *address) \
    X(cuMemRelease, Physical memory) \
    X(cuMemMap, Address address, std::size_t bytes, std::size_t offset, Physical memory, std::uint64_t flags) \
    X(cuMemUnmap, Address address, std::size_t bytes)

#define HET_OTHER_CALLS(X) \
    X(cuDeviceGetCount, int *count) \
    X(cuDeviceGetUuid_v2, Uuid *uuid, Ordinal device) \
    X(cuDevicePrimaryCtxGetState, Ordinal device, unsigned *flags, int *active) \
    X(cuDevicePrimaryCtxRetain, Context *context, Ordinal device) \
    X(cuCtxGetCurrent, Context *context) \
    X(cuCtxGetDevice, Ordinal *device) \
    X(cuCtxPushCurrent_v2, Context context) \
    X(cuCtxPopCurrent_v2, Context *context) \
    X(cuStreamGetCtx, Stream stream, Context *context) \
    X(cuStreamIsCapturing, Stream stream, int *status) \
    X(cuThreadExchangeStreamCaptureMode, int *mode) \
    X(cuEventCreate, Event *event, unsigned flags) \
    X(cuEventRecord, Event event, Stream stream) \
    X(cuEventQuery, Event event) \
    X(cuEventElapsedTime, float *milliseconds, Event start, Event end) \
    X(cuEventDestroy_v2, Event event) \
    X(cuDeviceGetMemPool, Pool *pool, Ordinal device) \
    X(cuDeviceGetDefaultMemPool, Pool *pool, Ordinal device) \
    X(cuMemPoolGetAttribute, Pool pool, int attribute, void *value) \
    X(cuMemPoolTrimTo, Pool pool, std::size_t bytes) \
    X(cuDeviceGetGraphMemAttribute, Ordinal device, int attribute, void *value) \
    X(cuDeviceGraphMemTrim, Ordinal device)

/// The real driver's functions. One that it lacks returns not_supported.
struct Driver {
#define HET_MEMBER(name, ...) Result (*name)(__VA_ARGS__);
    HET_HOOKED_CALLS(HET_MEMBER)
    HET_OTHER_CALLS(HET_MEMBER)
#undef HET_MEMBER
};

#define HET_DECLARE(name, ...) extern "C" [[gnu::visibility("default")]] Result name(__VA_ARGS__);
HET_HOOKED_CALLS(HET_DECLARE)
#undef HET_DECLARE
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

/// It is filled in when the shim is loaded, so no hook ever waits for the dynamic linker's lock.
extern const Driver driver;

/// The hook that stands for that function of the driver, or else the function itself.
void *hook_for(void *function);

/// What the null stream means in a call.
enum class DefaultStream : std::uint8_t { legacy = 1, per_thread = 2 };

/// CU_STREAM_LEGACY or CU_STREAM_PER_THREAD.
inline Stream handle_of(DefaultStream which) {
    return reinterpret_cast<Stream>(which); // NOLINT(performance-no-int-to-ptr)
}

inline Stream explicit_stream(Stream stream, DefaultStream null_means) {
    return stream != nullptr ? stream : handle_of(null_means);
}

/// Also true if the driver refuses to say, since the call on that stream is then about to fail.
inline bool is_capturing(Stream stream) {
    int status = 0;
    return driver.cuStreamIsCapturing(stream, &status) != success || status != 0;
}

/// While it lives, the shim's own calls in this thread can't spoil any stream capture, and are made
/// in `context` unless that is null.
class DriverCallGuard {
public:
    explicit DriverCallGuard(Context context = nullptr);
    DriverCallGuard(const DriverCallGuard &) = delete;
    DriverCallGuard &operator=(const DriverCallGuard &) = delete;
    ~DriverCallGuard();

private:
    bool pushed_ = false;
    int mode_ = 2; ///< CU_STREAM_CAPTURE_MODE_RELAXED, and then what the thread had
};

} // namespace het::shim
