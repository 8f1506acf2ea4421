// SPDX-License-Identifier: MIT
// Inferred footprints. Those that a program declares are a het_footprint.
#pragma once

#include "base/shape.hpp"

#include <cstdlib>

namespace het::core {

/// Where the work-groups of a slice are along one axis of a view.
struct Span {
    /// Group g along a dimension stays from `step * g + low` to `step * g + high`.
    struct Line {
        std::int64_t step = 0, low = 0, high = -1;

        /// Whether different groups have no place in common.
        [[nodiscard]] bool is_disjoint() const { return step != 0 && high - low < std::abs(step); }
        friend bool operator==(const Line &, const Line &) = default;
    };

    std::int64_t first = 0, last = -1; ///< of the whole job
    std::array<Line, 3> lines{};       ///< each holds by itself

    friend bool operator==(const Span &, const Span &) = default;
};

struct Footprint {
    Span rows, cols;
    bool flat = false;      ///< `cols` counts through the view's rows, and `rows` isn't used
    bool per_group = false; ///< if not, each work-item counts as a group

    friend bool operator==(const Footprint &, const Footprint &) = default;
};

} // namespace het::core
