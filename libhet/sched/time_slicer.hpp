// SPDX-License-Identifier: MIT
#pragma once

#include "base/shape.hpp"
#include "policy/split.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace het::core::sched {

/// How a launch may be cut into time slices, so that another program can get in between.
struct Grain {
    std::uint32_t groups =
        0; ///< slices are multiples of this, which fills the device; 0: never cut
    std::uint8_t dim = 0;
    bool timed = false; ///< the prediction of its time rests on runs
};

/// Cuts one launch into slices of about a given time, and corrects itself as they end.
class TimeSlicer {
public:
    struct Part {
        Slice slice;
        std::uint64_t groups;
        Seconds predicted;
    };

    TimeSlicer(const Slice &slice, const Grain &grain, Seconds predicted)
        : slice_(slice), grain_(grain), rest_{0, slice.groups(grain.dim)},
          each_(std::max(predicted, Seconds(1e-9)) / rest_.size()),
          most_(grain.timed ? rest_.size() : grain.groups) {}

    [[nodiscard]] bool done() const { return rest_.size() == 0; }
    [[nodiscard]] bool begun() const { return rest_.first != 0; }

    /// With a `limit` of 0, all that is left.
    Part next(Seconds limit) {
        // Slices are made equal, and rather a little long than one more.
        constexpr double leeway = 1.15;
        const auto left = static_cast<double>(rest_.size());
        const auto part =
            grain_.groups != 0 && limit > Seconds{}
                ? policy::take_slice(rest_, left / std::ceil(each_ * left / (limit * leeway)),
                                     grain_.groups, policy::End::front, most_)
                : policy::take_slice(rest_, left, 1);
        return {slice_.cut(grain_.dim, part.first, part.last), part.size(), each_ * part.size()};
    }
    void took(const Part &part, Seconds time) {
        // One that another program has interrupted seems far slower than it is.
        const Seconds each = std::max(time, Seconds(1e-9)) / part.groups;
        each_ =
            std::exchange(grain_.timed, true) ? std::clamp(each, each_ / 2, each_ * 1.25) : each;
        most_ = std::max(most_, 4 * part.groups);
    }

private:
    Slice slice_;
    Grain grain_;
    policy::GroupRange rest_;
    Seconds each_;       ///< for each work-group
    std::uint64_t most_; ///< in a slice, since a guess may be wrong by any factor
};

} // namespace het::core::sched
