// SPDX-License-Identifier: MIT
#pragma once

#include "base/shape.hpp"
#include "base/units.hpp"

#include <atomic>

namespace het::devd {

/// Estimates one kernel's throughput, in order to size its slices. Any thread may call it.
class RateEstimator {
public:
    /// `first_rate` is work a second. It should be low: a slice that is too short costs little.
    explicit RateEstimator(double first_rate) : rate_(first_rate) {}

    /// How much work takes about `time`.
    [[nodiscard]] double work_in(core::Seconds time) const { return rate_ * time.count(); }

    /// Returns how many of `left` equal steps, which total `work`, to run next. The slices come out
    /// evenly sized, in multiples of `unit`.
    [[nodiscard]] std::uint64_t steps(std::uint64_t left, double work, core::Seconds time,
                                      std::uint64_t unit) const {
        const double slices = std::clamp(work / work_in(time), 0.0, 1e18);
        const auto count = static_cast<std::uint64_t>(slices) + 1;
        return std::min(left, core::ceil_div(core::ceil_div(left, count), unit) * unit);
    }

    void learn(double work, core::Seconds time) {
        constexpr double fastest_rise = 16;
        constexpr core::Seconds mostly_overhead(1e-3);
        const double seen = work / std::max(time.count(), 1e-9);
        const double before = rate_;
        if (work > 0 && (seen > before || time > mostly_overhead)) {
            rate_ = std::min(seen, before * fastest_rise);
        }
    }

private:
    std::atomic<double> rate_;
};

} // namespace het::devd
