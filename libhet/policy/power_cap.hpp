// SPDX-License-Identifier: MIT
// Enforces a device's power budget, and shifts the cost weights towards energy when power is
// scarce.
#pragma once

#include "policy/energy.hpp"

#include <algorithm>
#include <cmath>

namespace het::core::policy {

/// An integral controller for a device's duty cycle: the fraction of time in which it may work.
///
/// It integrates the energy over budget into the logarithm of the duty cycle. The mean power
/// therefore converges to the budget for any load, and a counter update that one reading misses is
/// corrected by the next.
class DutyController {
public:
    static constexpr double least_duty = 0.02;

    /// The device has taken `energy` in `time`, which should be a few tenths of a second.
    void observe(Joules energy, Seconds time, Watts budget) {
        constexpr double gain_per_second = 3;
        constexpr double longest_step = 0.7;
        constexpr double headroom = 1.4; // for the credit of a reading that has missed a step
        const double under = time.count() - (energy.value / budget.value);
        duty_ *= std::exp(std::clamp(gain_per_second * under, -longest_step, longest_step));
        duty_ = std::clamp(duty_, least_duty, headroom);
    }

    [[nodiscard]] double duty() const { return std::min(duty_, 1.0); }

private:
    double duty_ = 1;
};

/// The reasons to save energy.
struct SavingReasons {
    bool on_battery = false;
    double degrees_left = INFINITY; ///< to the limit of temperature
    double duty = 1;                ///< the least of any device

    /// Runs from 0 to 1, in steps of an eighth so that it seldom changes. Heat starts to count ten
    /// degrees below the limit.
    [[nodiscard]] double pressure() const {
        const double most = std::max({on_battery ? 1.0 : 0.0, 1 - (degrees_left / 10), 1 - duty});
        return std::round(std::min(most, 1.0) * 8) / 8;
    }
};

/// Interpolates from `usual` to `saving`, unless `saving` gives energy less weight.
inline Weights under_pressure(const Weights &usual, const Weights &saving, double pressure) {
    if (saving.energy * usual.time <= usual.energy * saving.time) {
        return usual;
    }
    return {std::lerp(usual.time, saving.time, pressure),
            std::lerp(usual.energy, saving.energy, pressure)};
}

} // namespace het::core::policy
