// SPDX-License-Identifier: MIT
// The one platform and its one device, which stands for the whole machine.
#pragma once

#include "error.hpp"

#include <array>

namespace het::icd {

cl_platform_id the_platform();
cl_device_id the_device();

inline void check_device(cl_device_id device) {
    require(device == the_device(), CL_INVALID_DEVICE);
}

/// Throws unless `type` is valid and includes the device.
void check_device_type(cl_device_type type);

// These are CUDA's limits, so that a kernel within them can run on any of het's processors.
inline constexpr std::size_t max_group_items = 1024;
inline constexpr std::array<std::size_t, 3> max_group_size{1024, 1024, 64};
inline constexpr cl_ulong max_local_bytes = cl_ulong{48} << 10U;

/// Of a sub-buffer's start: the size of a double16.
inline constexpr std::size_t base_alignment = 128;

inline constexpr cl_command_queue_properties queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

cl_ulong global_bytes();
cl_ulong max_buffer_bytes();

} // namespace het::icd
