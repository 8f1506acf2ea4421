// SPDX-License-Identifier: MIT
// het-opencl-devices: a helper that loads one OpenCL driver and describes its devices. A driver may
// install signal handlers or crash as it loads, and none of that happens to the program this way.
#include "engines/opencl/context.hpp"
#include "engines/opencl/driver.hpp"
#include "source/archive.hpp"
#include "source/helper.hpp"

#include <unistd.h>
#include <xxhash.h>

#include <bit>

namespace het::core::opencl {
namespace {

/// `place` tells apart equal devices that have no UUID of their own.
DeviceInfo describe(const Properties &properties, std::size_t place) {
    DeviceInfo info{.engine = "opencl",
                    .functions = DeviceInfo::Functions::none,
                    .uses_vendor_library = true,
                    .is_last_resort = true};
    info.description = properties.get<std::string>(CL_DEVICE_NAME);
    info.driver = properties.get<std::string>(CL_DRIVER_VERSION);
    info.memory_bytes = properties.get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
    info.largest_allocation =
        properties.get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) / 8 * 8; // allocate() rounds up
    info.allocates_at_launch = true; // OpenCL may put off an allocation until a command needs it
    info.float64 = properties.has_extension("cl_khr_fp64");
    info.units = std::max(properties.get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS), 1U);
    info.vector_bits = 32 * properties.get<cl_uint>(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    // OpenCL names one cache and not its level. On most GPUs it is the second.
    info.cache_bytes[1] = properties.get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    const double unit_cycles_per_s =
        info.units * 1e6 * std::max(properties.get<cl_uint>(CL_DEVICE_MAX_CLOCK_FREQUENCY), 500U);
    if (properties.is_cpu) {
        info.kind = HET_DEVICE_CPU;
        info.nominal_flops = 4 * unit_cycles_per_s;
        return info;
    }
    if ((properties.get<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0) {
        info.kind = HET_DEVICE_GPU;
    }
    // A compute unit has from 8 to 128 lanes, and OpenCL doesn't say how many.
    info.nominal_flops = 64 * unit_cycles_per_s;
    info.nominal_bytes_per_s =
        properties.get<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE ? 3e10 : 3e11;
    info.nominal_start = Seconds(0.3);
    if (properties.has_extension("cl_khr_device_uuid")) {
        info.uuid = properties.get<Uuid>(CL_DEVICE_UUID_KHR);
    }
    if (info.uuid == Uuid{}) {
        info.uuid = std::bit_cast<Uuid>(
            XXH3_128bits_withSeed(info.description.data(), info.description.size(), place));
    }
    return info;
}

std::string list_devices(std::string_view driver) {
    constexpr unsigned patience_s = 120;
    alarm(patience_s);
    std::vector<ListedDevice> listed;
    for (cl_device_id id : devices_of(std::string(driver))) {
        const Properties properties(id);
        listed.push_back({std::string(driver), listed.size(), describe(properties, listed.size()),
                          properties.is_cpu});
    }
    return source::encode(listed);
}

} // namespace
} // namespace het::core::opencl

int main() { return het::core::source::serve_request(het::core::opencl::list_devices); }
