// SPDX-License-Identifier: MIT
#include "timeline.hpp"

#include <utility>

namespace het::shim {

void Timeline::move_end(Clock::time_point to) { busy_ += to - std::exchange(ends_, to); }

Clock::time_point Timeline::end_if_oldest_ends(Clock::time_point now) const {
    return now + std::chrono::duration_cast<Clock::duration>(work_ - markers_.front().position);
}

void Timeline::add_work(Seconds time, Clock::time_point now) {
    ends_ = std::max(ends_, now);
    move_end(ends_ + std::chrono::duration_cast<Clock::duration>(time));
    work_ += time;
}

void Timeline::add_marker(Marker marker) {
    marker.position = marked_ = work_;
    markers_.push_back(marker);
}

void Timeline::oldest_is_pending(Clock::time_point now) {
    if (const auto earliest = end_if_oldest_ends(now); earliest > ends_) {
        overdue_ += earliest - ends_;
        move_end(earliest);
    }
}

Marker Timeline::take_oldest(Clock::time_point now) {
    move_end(std::min(ends_, end_if_oldest_ends(now)));
    overdue_ = {};
    const Marker marker = markers_.front();
    markers_.pop_front();
    return marker;
}

} // namespace het::shim
