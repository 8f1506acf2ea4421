// SPDX-License-Identifier: MIT
#pragma once

#include "engines/opencl/driver.hpp"

namespace het::core::opencl {

/// Its driver is loaded only when it is opened.
std::unique_ptr<Device> make_device(const ListedDevice &listed, const EngineOptions &options);

} // namespace het::core::opencl
