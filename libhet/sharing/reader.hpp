// SPDX-License-Identifier: MIT
#pragma once

#include "sharing/snapshot.hpp"

#include <memory>
#include <string>

namespace het::core::board {

/// Follows the daemon's board. One thread uses it at a time.
class Reader {
public:
    /// Looks in $HET_RUNTIME_DIR, or else /run/het.
    Reader();
    explicit Reader(std::string dir);

    struct Mapping;

    /// Whether it has no live board, and should look() for one now. That is so a few times a
    /// second.
    bool look_is_due(Clock::time_point now);
    /// Opens the board, which any thread may do. Null if it is missing, stale or damaged.
    [[nodiscard]] std::shared_ptr<Mapping> look(Clock::time_point now) const;
    /// Reads the board that it has, or else `found`, without opening a file. Without a live one it
    /// goes back to the defaults. Returns whether snapshot() or joined() has changed.
    bool refresh(Clock::time_point now, std::shared_ptr<Mapping> found = nullptr);

    [[nodiscard]] const Snapshot &snapshot() const { return snapshot_; }

    /// Whether snapshot() is the daemon's, or will be once its write has ended.
    [[nodiscard]] bool joined() const { return joined_; }

private:
    bool leave();

    std::string dir_;
    std::shared_ptr<Mapping> mapping_;
    Clock::time_point next_look_;
    Snapshot snapshot_;
    bool joined_ = false;
};

} // namespace het::core::board
