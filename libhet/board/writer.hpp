// SPDX-License-Identifier: MIT
#pragma once

#include "board/descriptor.hpp"
#include "board/layout.hpp"

namespace het::core::board {

/// The daemon's end of the board. One thread uses it at a time.
class Writer {
public:
    /// Makes `dir` if need be and puts a whole, live board in it. Throws an Error, with EBUSY if
    /// `dir` has a writer already.
    Writer(const std::filesystem::path &dir, const Snapshot &first);
    Writer(const Writer &) = delete;
    Writer &operator=(const Writer &) = delete;

    /// Sends readers back to their private boards at once.
    ~Writer();

    /// These throw an Error for what the board can't hold, and then leave it as it was.
    void publish(const Snapshot &snapshot);
    void publish(const Activity &activity);

    /// To be called every heartbeat_period.
    void beat(Clock::time_point now);

private:
    std::filesystem::path path_;
    Descriptor lock_;
    Mapped<layout::Board> board_;
};

} // namespace het::core::board
