// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"

#include <algorithm>
#include <vector>

namespace het::core::policy {

/// How many slots of a device or a link a plan has taken, over time. It forgets all but its latest
/// `steps`, so that a call takes bounded time however long the plan is.
class Occupancy {
public:
    Occupancy(unsigned slots, std::size_t steps)
        : slots_(slots), kept_(steps + 2 * std::size_t{slots}) {}

    /// The first time from `ready` on at which `slots`, or all there are, stay free for `length`.
    [[nodiscard]] Seconds first_fit(Seconds ready, Seconds length, unsigned slots) const {
        const unsigned most = slots_ - std::min(slots, slots_);
        Seconds start = std::max(ready, steps_.front().from);
        for (auto step = step_at(start); step + 1 != steps_.end(); ++step) {
            if (step->taken > most) {
                start = step[1].from;
            } else if (start + length <= step[1].from) {
                break;
            }
        }
        return start;
    }

    /// `start` is from first_fit(). What lies before the remembered steps by now is ignored.
    void take(Seconds start, Seconds length, unsigned slots) {
        const Seconds end = start + length;
        start = std::max(start, steps_.front().from);
        if (end <= start) {
            return;
        }
        const auto first = cut_at(start);
        const auto last = cut_at(end);
        for (auto index = first; index < last; ++index) {
            steps_[index].taken += std::min(slots, slots_);
        }
        join_at(last);
        join_at(first);
        if (steps_.size() > kept_ + kept_ / 4) {
            steps_.erase(steps_.begin(), steps_.end() - static_cast<std::ptrdiff_t>(kept_));
        }
    }

private:
    struct Step {
        Seconds from{};
        unsigned taken = 0;
    };

    [[nodiscard]] std::vector<Step>::const_iterator step_at(Seconds time) const {
        return std::ranges::upper_bound(steps_, time, {}, &Step::from) - 1;
    }

    std::ptrdiff_t cut_at(Seconds time) {
        auto step = step_at(time);
        if (step->from != time) {
            step = steps_.insert(step + 1, {time, step->taken});
        }
        return step - steps_.begin();
    }

    void join_at(std::ptrdiff_t index) {
        if (index > 0 && steps_[index - 1].taken == steps_[index].taken) {
            steps_.erase(steps_.begin() + index);
        }
    }

    unsigned slots_;
    std::size_t kept_;
    std::vector<Step> steps_{1}; ///< by time; the last takes nothing, and lasts for ever
};

} // namespace het::core::policy
