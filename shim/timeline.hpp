// SPDX-License-Identifier: MIT
#pragma once

#include "driver.hpp"
#include "durations.hpp"

#include <deque>

namespace het::shim {

/// An event that the shim has recorded behind a launch.
struct Marker {
    Event start = nullptr; ///< before the launch, if that is timed
    Event end = nullptr;
    LaunchKey key;
    bool open_ended = false;
    /// When a launch ceased to wait for this one, since it was too far overdue.
    std::optional<Clock::time_point> given_up;
    Seconds position{}; ///< the stream's predicted work in all, up to here
};

/// Predicts when one stream's work will end. Each poll of its oldest marker bounds that time: the
/// work behind a pending marker is still to come, and only the work behind a finished one can be.
/// Work behind the last marker is taken to end when it is predicted to.
class Timeline {
public:
    void add_work(Seconds time, Clock::time_point now);
    /// Behind all work so far.
    void add_marker(Marker marker);
    /// Null if it has none.
    [[nodiscard]] Marker *oldest() { return markers_.empty() ? nullptr : &markers_.front(); }
    void oldest_is_pending(Clock::time_point now);
    Marker take_oldest(Clock::time_point now);

    [[nodiscard]] bool idle(Clock::time_point now) const {
        return markers_.empty() && ends_ <= now;
    }
    /// Whether all of it may be waiting for something that the program has yet to do.
    [[nodiscard]] bool blocked() const {
        return !markers_.empty() && (markers_.front().open_ended || markers_.front().given_up);
    }
    [[nodiscard]] Seconds remaining(Clock::time_point now) const {
        return std::max<Seconds>(ends_ - now, {});
    }
    /// How much longer than predicted the oldest marker is known to take.
    [[nodiscard]] Seconds overdue() const { return overdue_; }
    /// The predicted work behind the last marker.
    [[nodiscard]] Seconds unmarked() const { return work_ - marked_; }
    /// The time for which it has run.
    [[nodiscard]] Seconds busy(Clock::time_point now) const { return busy_ - remaining(now); }

private:
    void move_end(Clock::time_point to);
    [[nodiscard]] Clock::time_point end_if_oldest_ends(Clock::time_point now) const;

    std::deque<Marker> markers_;
    Seconds work_{}, marked_{}; ///< predicted, in all and up to the last marker
    Seconds busy_{};            ///< up to ends_
    Seconds overdue_{};
    Clock::time_point ends_;
};

} // namespace het::shim
