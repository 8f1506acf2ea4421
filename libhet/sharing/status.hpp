// SPDX-License-Identifier: MIT
#pragma once

#include "sharing/snapshot.hpp"
#include "sharing/usage.hpp"

namespace het::core::board {

/// All of the board.
struct Status {
    std::uint64_t pid = 0;
    Snapshot snapshot;
    Activity activity;
    Usage usage;
};

/// For a tool that shows the board: waits out a write in progress for up to a second, and throws an
/// Error that says why there is no live board in `dir`.
Status read_status(const std::string &dir);

} // namespace het::core::board
