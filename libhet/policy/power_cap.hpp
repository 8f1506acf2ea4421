// SPDX-License-Identifier: MIT
// Enforces a device's power budget, and shifts the cost weights towards energy when power is
// scarce.
#pragma once

#include "policy/energy.hpp"
#include "policy/terms.hpp"

#include <algorithm>
#include <cmath>

namespace het::core::policy {

/// The duty cycles of a device: the fractions of time in which each class may work.
struct Duties {
    double interactive = 1;
    double batch = 1;

    [[nodiscard]] double of(Class priority) const {
        return std::array{1.0, interactive, batch}.at(rank_of(priority));
    }
};

/// An integral controller for those. Interactive work is slowed only once batch work has its least.
///
/// It integrates the energy over budget into the logarithm of the duty cycle. The mean power
/// therefore converges to the budget for any load, and a counter update that one reading misses is
/// corrected by the next.
class DutyController {
public:
    static constexpr double least_duty = 0.02;

    /// The device has taken `energy` in `time`, which should be a few tenths of a second.
    void observe(Joules energy, Seconds time, Watts budget, bool has_batch_work) {
        constexpr double gain_per_second = 3;
        constexpr double longest_step = 0.7;
        constexpr double headroom = 1.4; // for the credit of a reading that has missed a step
        const double under = time.count() - (energy.value / budget.value);
        if (!has_batch_work && under < 0) {
            level_ = std::min(level_, least_duty * headroom);
        }
        level_ *= std::exp(std::clamp(gain_per_second * under, -longest_step, longest_step));
        level_ = std::clamp(level_, least_duty * least_duty, headroom);
    }

    [[nodiscard]] Duties duties() const {
        return {std::min(level_ / least_duty, 1.0), std::clamp(level_, least_duty, 1.0)};
    }

private:
    /// The product of the two duty cycles.
    double level_ = 1;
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
