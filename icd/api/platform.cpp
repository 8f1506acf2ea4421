// SPDX-License-Identifier: MIT
// The platform and its device.
#include "api/entry.hpp"
#include "device.hpp"
#include "machine.hpp"

#include <unistd.h>

#include <map>

namespace het::icd {
namespace {

constexpr const char *extensions =
    "cl_khr_icd cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_fp64 "
    "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics "
    "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics";

std::string opencl_version() { return std::string("OpenCL 1.2 het ") + het_version(); }

void check_platform(cl_platform_id platform) {
    require(platform == nullptr || platform == the_platform(), CL_INVALID_PLATFORM);
}

void get_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count) {
    list_one(the_platform(), capacity, platforms, count);
}

Info platform_info(cl_platform_id platform, cl_platform_info name) {
    check_platform(platform);
    switch (name) {
    case CL_PLATFORM_PROFILE:
        return "FULL_PROFILE";
    case CL_PLATFORM_VERSION:
        return opencl_version();
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
        return "het";
    case CL_PLATFORM_EXTENSIONS:
        return extensions;
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return "HET";
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

void get_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                 cl_device_id *devices, cl_uint *count) {
    check_platform(platform);
    if (count != nullptr) {
        *count = 0;
    }
    check_device_type(type);
    list_one(the_device(), capacity, devices, count);
}

using DeviceInfo = std::map<cl_device_info, Info>;

DeviceInfo describe_device() {
    constexpr cl_device_fp_config any_float = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    DeviceInfo info{
        {CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU}},
        {CL_DEVICE_PLATFORM, the_platform()},
        {CL_DEVICE_NAME, "het"},
        {CL_DEVICE_VENDOR, "het"},
        {CL_DRIVER_VERSION, het_version()},
        {CL_DEVICE_PROFILE, "FULL_PROFILE"},
        {CL_DEVICE_VERSION, opencl_version()},
        {CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.2 het"},
        {CL_DEVICE_EXTENSIONS, extensions},
        {CL_DEVICE_BUILT_IN_KERNELS, ""},
        {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, cl_uint{max_group_size.size()}},
        {CL_DEVICE_MAX_WORK_ITEM_SIZES, max_group_size},
        {CL_DEVICE_MAX_WORK_GROUP_SIZE, max_group_items},
        {CL_DEVICE_ADDRESS_BITS, cl_uint{64}},
        {CL_DEVICE_GLOBAL_MEM_SIZE, global_bytes()},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, max_buffer_bytes()},
        {CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint{base_alignment * 8}},
        {CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, cl_uint{base_alignment}},
        {CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, cl_device_mem_cache_type{CL_READ_WRITE_CACHE}},
        {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, cl_uint{64}},
        {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
         static_cast<cl_ulong>(std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 0L))},
        {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, cl_ulong{64} << 10U},
        {CL_DEVICE_MAX_CONSTANT_ARGS, cl_uint{32}},
        {CL_DEVICE_MAX_PARAMETER_SIZE, std::size_t{1024}},
        {CL_DEVICE_LOCAL_MEM_TYPE, cl_device_local_mem_type{CL_LOCAL}},
        {CL_DEVICE_LOCAL_MEM_SIZE, max_local_bytes},
        {CL_DEVICE_PRINTF_BUFFER_SIZE, std::size_t{1} << 20U},
        {CL_DEVICE_HALF_FP_CONFIG, any_float},
        {CL_DEVICE_SINGLE_FP_CONFIG, any_float | CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT},
        {CL_DEVICE_DOUBLE_FP_CONFIG,
         any_float | CL_FP_FMA | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF},
        {CL_DEVICE_PROFILING_TIMER_RESOLUTION, std::size_t{1000}},
        {CL_DEVICE_EXECUTION_CAPABILITIES, cl_device_exec_capabilities{CL_EXEC_KERNEL}},
        {CL_DEVICE_QUEUE_PROPERTIES, queue_properties},
        {CL_DEVICE_PARENT_DEVICE, cl_device_id{}},
        {CL_DEVICE_PARTITION_PROPERTIES, cl_device_partition_property{0}},
        {CL_DEVICE_PARTITION_TYPE, cl_device_partition_property{0}},
        {CL_DEVICE_PARTITION_AFFINITY_DOMAIN, cl_device_affinity_domain{0}},
        // It is nominal: the machine's processors differ, and programs divide by it.
        {CL_DEVICE_MAX_CLOCK_FREQUENCY, cl_uint{1000}},
    };
    const auto set_all = [&](const Info &value, std::initializer_list<cl_device_info> names) {
        for (const cl_device_info name : names) {
            info.emplace(name, value);
        }
    };
    set_all(cl_bool{CL_TRUE},
            {CL_DEVICE_ENDIAN_LITTLE, CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE,
             CL_DEVICE_LINKER_AVAILABLE, CL_DEVICE_PREFERRED_INTEROP_USER_SYNC});
    set_all(cl_bool{CL_FALSE}, {CL_DEVICE_IMAGE_SUPPORT, CL_DEVICE_ERROR_CORRECTION_SUPPORT,
                                CL_DEVICE_HOST_UNIFIED_MEMORY});
    // The CPU's code is vectorised across work-items, so kernels needn't use vectors.
    set_all(cl_uint{1},
            {CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
             CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
             CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
             CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
             CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
             CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
             CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
             CL_DEVICE_REFERENCE_COUNT});
    set_all(cl_uint{0},
            {CL_DEVICE_VENDOR_ID, CL_DEVICE_MAX_READ_IMAGE_ARGS, CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
             CL_DEVICE_MAX_SAMPLERS, CL_DEVICE_PARTITION_MAX_SUB_DEVICES});
    set_all(std::size_t{0},
            {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_WIDTH,
             CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH,
             CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE});
    return info;
}

struct DeviceDescription {
    DeviceInfo info = describe_device();
};

Info device_info(cl_device_id device, cl_device_info name) {
    check_device(device);
    DeviceInfo &info = per_process<DeviceDescription>().info;
    // This is the only one that makes libhet look for devices.
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && !info.contains(name)) {
        info.emplace(name, per_process<Machine>().compute_units());
    }
    const auto found = info.find(name);
    require(found != info.end(), CL_INVALID_VALUE);
    return found->second;
}

void create_sub_devices(cl_device_id device, const cl_device_partition_property * /*properties*/,
                        cl_uint /*capacity*/, cl_device_id * /*devices*/, cl_uint * /*count*/) {
    check_device(device);
    throw Error{CL_INVALID_VALUE}; // no way to partition it is supported
}

void *extension_function(const char *name) {
    const std::string_view wanted = name != nullptr ? name : "";
    if (wanted == "clIcdGetPlatformIDsKHR") {
        return reinterpret_cast<void *>(entry<get_platforms>);
    }
    // ICD loaders ask for this one too, before they have a platform.
    return wanted == "clGetPlatformInfo" ? reinterpret_cast<void *>(entry<platform_info>) : nullptr;
}

} // namespace

void add_platform_calls(cl_icd_dispatch &table) {
    table.clGetPlatformIDs = entry<get_platforms>;
    table.clGetPlatformInfo = entry<platform_info>;
    table.clGetDeviceIDs = entry<get_devices>;
    table.clGetDeviceInfo = entry<device_info>;
    table.clCreateSubDevices = entry<create_sub_devices>;
    table.clRetainDevice = table.clReleaseDevice = entry<check_device>;
    table.clUnloadCompiler = [] { return CL_SUCCESS; };
    table.clUnloadPlatformCompiler = entry<check_platform>;
    table.clGetExtensionFunctionAddress = extension_function;
    table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char *name) {
        return extension_function(name);
    };
}

} // namespace het::icd
