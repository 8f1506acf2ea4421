// SPDX-License-Identifier: MIT
#pragma once

#include "observe/trace/layout.hpp"

namespace het::core::trace {

struct Arrow {
    const Slice *from, *to;
    bool dependency; ///< between two jobs; otherwise between a job's copy and its launch

    /// Viewers find the slices by these times, and need the tail to be earlier than the head.
    [[nodiscard]] Nanoseconds tail() const { return from->begin + 2 * rounding; }
    [[nodiscard]] Nanoseconds head() const { return to->end - 2 * rounding; }
};

/// From each job's last launch to the first of each job that follows it, from each copy to the
/// launch that it serves, and from a launch to the download of its result.
std::vector<Arrow> find_arrows(const Log &log, const Layout &layout);

} // namespace het::core::trace
