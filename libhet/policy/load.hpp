// SPDX-License-Identifier: MIT
#pragma once

#include "policy/tuning.hpp"

#include <algorithm>

namespace het::core::policy {

/// The work that a device or link has been given and hasn't finished.
class Load {
public:
    /// Work that can start after `delay`, takes `time`, and fills the part `occupancy` meanwhile.
    void add(Clock::time_point now, Seconds delay, Seconds time, double occupancy = 1) {
        const auto from = count_ == 0 ? now : std::max(until_, now);
        until_ = std::max(from, now + ticks(delay)) + ticks(time * occupancy);
        pending_ += time * occupancy;
        occupancy_ += occupancy;
        ++count_;
    }

    void remove(Clock::time_point now, Seconds time, double occupancy = 1) {
        --count_;
        pending_ = count_ == 0 ? Seconds{} : pending_ - (time * occupancy);
        occupancy_ = count_ == 0 ? 0 : occupancy_ - occupancy;
        until_ = now + ticks(pending_);
    }

    /// Until work that needs the part `occupancy` can start. What is overdue is expected to take as
    /// long again.
    [[nodiscard]] Seconds wait(Clock::time_point now, double occupancy = 1) const {
        return occupancy_ + occupancy <= 1.001 ? Seconds{}
                                               : std::chrono::abs(Seconds(until_ - now));
    }

    [[nodiscard]] bool has_room() const { return occupancy_ < 2 || pending_ < room_; }
    void scale_room(double overhead_scale) { room_ = tuning::queued_work * overhead_scale; }
    [[nodiscard]] Seconds pending() const { return pending_; }
    [[nodiscard]] unsigned count() const { return count_; }

    /// A predicted time on the clock, where a wild one can't overflow.
    static Clock::duration ticks(Seconds time) {
        return std::chrono::duration_cast<Clock::duration>(std::min(time, Seconds(1e3)));
    }

private:
    Clock::time_point until_;
    Seconds pending_{};
    Seconds room_ = tuning::queued_work;
    double occupancy_ = 0;
    unsigned count_ = 0;
};

} // namespace het::core::policy
