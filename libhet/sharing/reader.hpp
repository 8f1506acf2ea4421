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
    Reader(const Reader &) = delete;
    Reader &operator=(const Reader &) = delete;
    ~Reader();

    /// Returns whether snapshot() or joined() has changed. It makes no system call while the board
    /// is live, and looks for one a few times a second otherwise. A missing, stale or damaged board
    /// gives the private one.
    bool refresh(Clock::time_point now);

    [[nodiscard]] const Snapshot &snapshot() const { return snapshot_; }

    /// Whether snapshot() is the daemon's, or will be once its write has ended.
    [[nodiscard]] bool joined() const { return joined_; }

private:
    struct Mapping;

    void look(Clock::time_point now);
    bool leave();

    std::string dir_;
    std::unique_ptr<Mapping> mapping_;
    Clock::time_point next_look_;
    Snapshot snapshot_;
    bool joined_ = false;
};

} // namespace het::core::board
