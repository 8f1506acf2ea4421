// SPDX-License-Identifier: MIT
// Divides a device's measured power between the programs that take turns on it.
//
// Time alone is a poor guide, since one kernel can draw five times the power of another. So each
// sample is modelled as the sum, over the programs and the device's idle state, of their part of
// the sample's window times a power of their own. The parts vary from sample to sample, and the
// powers are fitted to them by normalised least mean squares (NLMS).
#pragma once

#include "base/units.hpp"

#include <deque>
#include <optional>
#include <span>

namespace het::core::policy {

/// When a program has had a device, over the last few seconds.
class ServiceHistory {
public:
    /// Since the previous call, it has had the part `part` of the device.
    void extend(Clock::time_point now, double part);
    /// Forgets all that is later than `time`.
    void rewind(Clock::time_point time);
    /// Its mean part of the device in the `window` before `end`.
    [[nodiscard]] double part(Clock::time_point end, Seconds window) const;

private:
    struct Point {
        Clock::time_point time;
        double served; ///< seconds of the whole device, in all
        double part;   ///< since the previous point
    };

    [[nodiscard]] double served_at(Clock::time_point time) const;

    std::deque<Point> points_;
};

/// One program on one device.
struct PowerAccount {
    ServiceHistory history;
    std::optional<Watts> power; ///< of the device, while the program has all of it
    Joules energy;              ///< in all
    unsigned samples = 0;       ///< in which it has had a part
};

class PowerSplitter {
public:
    /// Adds each program's part of the sample's energy to its account. The part of the time in
    /// which no program has the device is charged to nobody.
    void split(const PowerSample &sample, std::span<PowerAccount *const> accounts);
    /// The fitted power of the device while no program has it.
    [[nodiscard]] Watts idle() const { return idle_.value_or(Watts{}); }

private:
    std::optional<Watts> idle_;
};

} // namespace het::core::policy
