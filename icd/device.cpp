// SPDX-License-Identifier: MIT
#include "device.hpp"

#include "object.hpp"

#include <unistd.h>

#include <algorithm>

namespace het::icd {

cl_platform_id the_platform() {
    static Slot slot{&dispatch_table};
    return reinterpret_cast<cl_platform_id>(&slot);
}

cl_device_id the_device() {
    static Slot slot{&dispatch_table};
    return reinterpret_cast<cl_device_id>(&slot);
}

void check_device_type(cl_device_type type) {
    constexpr cl_device_type ours = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
    constexpr cl_device_type known =
        ours | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    require(type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~known) == 0),
            CL_INVALID_DEVICE_TYPE);
    require((type & ours) != 0, CL_DEVICE_NOT_FOUND);
}

cl_ulong global_bytes() {
    // Each buffer has a copy in the host's memory, whatever the GPUs hold.
    static const cl_ulong bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return bytes;
}

cl_ulong max_buffer_bytes() {
    constexpr cl_ulong least_allowed = cl_ulong{128} << 20U;
    return std::max(global_bytes() / 4 / base_alignment * base_alignment, least_allowed);
}

} // namespace het::icd
