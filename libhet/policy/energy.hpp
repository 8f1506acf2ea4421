// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"

#include <vector>

namespace het::core::policy {

/// The cost of a choice is `time` for each second plus `energy` for each joule.
struct Weights {
    double time = 1;
    double energy = 0;
};

struct PowerState {
    double capacity = 1024; ///< speed, relative to the device's other states
    Watts power;            ///< of the whole device, busy in this state
};

struct EnergyModel {
    Watts idle;
    /// By rising capacity, never empty. A device whose state het can't set runs in the last.
    std::vector<PowerState> states;
    double joules_per_byte = 0; ///< moved over the device's link
    Origin origin = HET_MODELLED;
    bool settable = false; ///< whether het may choose among the states
};

} // namespace het::core::policy
