// SPDX-License-Identifier: MIT
#pragma once

#include "observe/trace/log.hpp"

#include <vector>

namespace het::core::trace {

/// A command, or a piece of one, as it is drawn.
struct Slice {
    const Log::Command *command;
    Nanoseconds begin, end;
    std::uint32_t track;
};

/// Viewers keep times as doubles, which may be off by this.
inline constexpr Nanoseconds rounding{1};

struct Layout {
    std::vector<std::string> tracks; ///< their names
    /// By track and time. Even after rounding, none is empty or touches another of its track.
    std::vector<Slice> slices;
};

/// A queue's command is drawn from when the one before it ended. A thread's is cut where the thread
/// ran others from inside it.
Layout lay_out(const Log &log);

} // namespace het::core::trace
