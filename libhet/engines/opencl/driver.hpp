// SPDX-License-Identifier: MIT
// OpenCL's loader would load every installed driver. These calls load only the one that is wanted.
#pragma once

#include "engines/opencl/api.hpp"
#include "hal/engine.hpp"

#include <CL/cl_icd.h>

namespace het::core::opencl {

/// A device as the helper het-opencl-devices has found it.
struct ListedDevice {
    std::string driver;    ///< its library
    std::size_t index = 0; ///< in devices_of()
    DeviceInfo info;
    bool is_cpu = false;

    auto fields() {
        return std::tie(driver, index, is_cpu, info.engine, info.description, info.driver,
                        info.kind, info.uuid, info.memory_bytes, info.largest_allocation,
                        info.units, info.vector_bits, info.cache_bytes, info.nominal_flops,
                        info.nominal_bytes_per_s, info.nominal_start, info.allocates_at_launch,
                        info.float64, info.functions, info.uses_vendor_library,
                        info.is_last_resort);
    }
};

/// The libraries that the installed ICD files name, as the loader would find them, without het's.
std::vector<std::string> installed_drivers();

/// Loads a driver for good, and lists its devices that can compile OpenCL C 1.2.
std::vector<cl_device_id> devices_of(const std::string &driver);

/// Every object of a driver starts with a pointer to its functions.
inline const cl_icd_dispatch &functions_of(const void *object) {
    return **static_cast<const cl_icd_dispatch *const *>(object);
}

} // namespace het::core::opencl
