// SPDX-License-Identifier: MIT
// The energy models that Linux shows in debugfs. `root` is where /sys is. One that is unreadable,
// damaged or not in real microwatts counts as none.
#pragma once

#include "policy/energy.hpp"

#include <filesystem>
#include <optional>

namespace het::core::energy {

/// For `cores` cores like number `cpu`, all at work.
std::optional<policy::EnergyModel> kernel_cpu_model(const std::filesystem::path &root, unsigned cpu,
                                                    unsigned cores);

/// `name` is the kernel's for the device, such as its PCI address.
std::optional<policy::EnergyModel> kernel_device_model(const std::filesystem::path &root,
                                                       const std::string &name);

} // namespace het::core::energy
