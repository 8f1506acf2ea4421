// SPDX-License-Identifier: MIT
// Devices of a modelled platform. They compute real results on the host's cores, at the model's
// pace.
#pragma once

#include "hal/engine.hpp"
#include "policy/energy.hpp"
#include "policy/profile.hpp"

namespace het::core::simulated {

/// What a modelled device says of itself, in place of being measured.
struct Stated {
    policy::DeviceProfile profile;
    policy::EnergyModel energy;
};

/// Null for a real device.
const Stated *stated_by(const Device &device);

/// `origin`, unless the device is modelled. That holds too for one that is reached through
/// het-devd.
inline Origin origin_on(const DeviceInfo &info, Origin origin) {
    return info.description.starts_with("simulated ") ? HET_SIMULATED : origin;
}

/// For "PLATFORM.toml:NAME,...". It reads the file at once, and throws if that or a name is wrong.
std::function<void(Devices &)> devices_of(const std::string &request);

} // namespace het::core::simulated
