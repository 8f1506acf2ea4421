// SPDX-License-Identifier: MIT
#include "base/thread.hpp"
#include "engines/opencl/device.hpp"

#include <CL/cl_ext.h>
#include <xxhash.h>

#include <bit>
#include <future>
#include <mutex>
#include <sys/mman.h>

namespace het::core::opencl {
namespace {

/// Calls clGetPlatformIDs or clGetDeviceIDs, whose way to say "none" is the error `none`.
template <class Id> std::vector<Id> list(cl_int none, auto function, auto... args) {
    cl_uint count = 0;
    const cl_int result = function(args..., 0, nullptr, &count);
    if (result == none || (result == CL_SUCCESS && count == 0)) {
        return {};
    }
    check(result, "listing devices");
    std::vector<Id> ids(count);
    check(function(args..., count, ids.data(), nullptr), "listing devices");
    return ids;
}

bool is_usable(cl_device_id id) {
    const auto language = query<std::string>(clGetDeviceInfo, id, CL_DEVICE_OPENCL_C_VERSION);
    return query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_AVAILABLE) == CL_TRUE &&
           query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_COMPILER_AVAILABLE) == CL_TRUE &&
           language >= "OpenCL C 1.2";
}

/// `place` tells apart equal devices that have no UUID of their own.
DeviceInfo describe(const Traits &traits, std::size_t place) {
    DeviceInfo info{.engine = "opencl"};
    info.description = traits.get<std::string>(CL_DEVICE_NAME);
    info.driver = traits.get<std::string>(CL_DRIVER_VERSION);
    info.memory_bytes = traits.get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
    info.largest_allocation =
        traits.get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) / 8 * 8; // allocate() rounds up
    info.allocates_at_launch = true; // OpenCL may put off an allocation until a command needs it
    info.units = std::max(traits.get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS), 1U);
    info.vector_bits = 32 * traits.get<cl_uint>(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    // OpenCL names one cache and not its level. On most GPUs it is the second.
    info.cache_bytes[1] = traits.get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    const double unit_cycles_per_s =
        info.units * 1e6 * std::max(traits.get<cl_uint>(CL_DEVICE_MAX_CLOCK_FREQUENCY), 500U);
    if (traits.is_cpu) {
        info.kind = HET_DEVICE_CPU;
        info.nominal_flops = 4 * unit_cycles_per_s;
        return info;
    }
    if ((traits.get<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0) {
        info.kind = HET_DEVICE_GPU;
    }
    // A compute unit has from 8 to 128 lanes, and OpenCL doesn't say how many.
    info.nominal_flops = 64 * unit_cycles_per_s;
    info.nominal_bytes_per_s =
        traits.get<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE ? 3e10 : 3e11;
    info.nominal_start = Seconds(0.3);
    if (traits.has_extension("cl_khr_device_uuid")) {
        info.uuid = traits.get<Uuid>(CL_DEVICE_UUID_KHR);
    }
    if (info.uuid == Uuid{}) {
        info.uuid = std::bit_cast<Uuid>(
            XXH3_128bits_withSeed(info.description.data(), info.description.size(), place));
    }
    return info;
}

/// PoCL and LLVM end the process if they can't start a thread or get memory. So this first takes
/// what they and libhet's own threads will need, and gives it back. It throws if it can't.
void check_headroom() {
    constexpr std::size_t address_space = std::size_t{1} << 30U;
    constexpr unsigned setup_threads = 8;
    std::vector<std::jthread> threads;
    std::promise<void> release; // destroyed before the threads are joined, which ends their wait
    const std::shared_future<void> released = release.get_future();
    while (threads.size() < (2 * std::thread::hardware_concurrency()) + setup_threads) {
        threads.push_back(start_thread("het-headroom", [released] { released.wait(); }));
    }
    void *const pages = mmap(nullptr, address_space, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        throw Error(ENOMEM, "its compiler needs 1 GiB of address space, which the process lacks");
    }
    munmap(pages, address_space);
}

void discover(const EngineOptions &options, Devices &devices) {
    // A driver sets itself up in the first of these calls, and not all do so safely in parallel.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    static bool started = false;
    if (!started) {
        check_headroom();
        started = true;
    }
    std::size_t place = 0;
    std::exception_ptr failure;
    for (cl_platform_id platform :
         list<cl_platform_id>(CL_PLATFORM_NOT_FOUND_KHR, clGetPlatformIDs)) {
        try {
            for (cl_device_id id : list<cl_device_id>(CL_DEVICE_NOT_FOUND, clGetDeviceIDs, platform,
                                                      CL_DEVICE_TYPE_ALL)) {
                if (is_usable(id)) {
                    Traits traits(id);
                    traits.in_place = traits.is_cpu && options.share_host_memory;
                    devices.push_back(make_device(describe(traits, place++), traits));
                }
            }
        } catch (const Error &) {
            failure = std::current_exception();
        }
    }
    // One broken driver mustn't hide the devices of the others.
    if (failure && place == 0) {
        std::rethrow_exception(failure);
    }
}

} // namespace
} // namespace het::core::opencl

void het_engine_discover(const het::core::EngineOptions &options, het::core::Devices &devices) {
    het::core::opencl::discover(options, devices);
}
