// SPDX-License-Identifier: MIT
#pragma once

#include "base/shape.hpp"
#include "base/units.hpp"

#include <cmath>
#include <utility>

namespace het::core {

/// How a launch may be cut up on its device, so that another program can get in between.
struct Grain {
    std::uint32_t groups =
        0; ///< pieces are multiples of this, which fills the device; 0: never cut
    std::uint8_t dim = 0;
    bool timed = false; ///< the prediction of its time rests on runs
};

/// Cuts one launch into pieces of about a given time, and corrects itself as they end.
class TimeSlicer {
public:
    struct Piece {
        Slice slice;
        std::uint64_t groups;
        Seconds predicted;
    };

    TimeSlicer(const Slice &slice, const Grain &grain, Seconds predicted)
        : slice_(slice), grain_(grain), total_(slice.groups(grain.dim)),
          each_(std::max(predicted, Seconds(1e-9)) / static_cast<double>(total_)),
          most_(grain.timed ? total_ : grain.groups) {}

    [[nodiscard]] bool done() const { return taken_ == total_; }
    [[nodiscard]] bool begun() const { return taken_ != 0; }

    /// With a `limit` of 0, all that is left.
    Piece next(Seconds limit) {
        // Pieces are made equal, and rather a little long than one more.
        constexpr double leeway = 1.15;
        std::uint64_t groups = total_ - taken_;
        if (grain_.groups != 0 && limit > Seconds{}) {
            const auto left = static_cast<double>(groups);
            const double pieces = std::ceil(each_ * left / (limit * leeway));
            const auto grains =
                static_cast<std::uint64_t>(std::round(left / pieces / grain_.groups));
            const auto wanted =
                pieces > 1 ? std::max<std::uint64_t>(grains, 1) * grain_.groups : groups;
            groups = std::min({groups, wanted, most_});
        }
        taken_ += groups;
        return {slice_.cut(grain_.dim, taken_ - groups, taken_), groups,
                each_ * static_cast<double>(groups)};
    }

    void took(const Piece &piece, Seconds time) {
        // One that another program has interrupted seems far slower than it is.
        const Seconds each = std::max(time, Seconds(1e-9)) / static_cast<double>(piece.groups);
        each_ =
            std::exchange(grain_.timed, true) ? std::clamp(each, each_ / 2, each_ * 1.25) : each;
        most_ = std::max(most_, 4 * piece.groups);
    }

private:
    Slice slice_;
    Grain grain_;
    std::uint64_t total_;
    std::uint64_t taken_ = 0;
    Seconds each_;       ///< work-group
    std::uint64_t most_; ///< in a piece, since a guess may be wrong by any factor
};

} // namespace het::core
