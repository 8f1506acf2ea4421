// SPDX-License-Identifier: MIT
#pragma once

#include "engines/opencl/context.hpp"

namespace het::core::opencl {

/// A DiscreteDevice, unless it works in place.
std::unique_ptr<Device> make_device(DeviceInfo info, const Traits &traits);

} // namespace het::core::opencl
