// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"
#include "sharing/layout.hpp"

namespace het::core::board {

/// The right to write the board in a folder, which one process has at a time.
class Claim {
public:
    /// Makes `dir` if need be. Throws an Error, with EBUSY if it is claimed already.
    explicit Claim(std::filesystem::path dir);

    [[nodiscard]] const std::filesystem::path &dir() const { return dir_; }

private:
    std::filesystem::path dir_;
    Descriptor lock_;
};

/// The daemon's end of the board. One thread uses it at a time.
class Writer {
public:
    /// Puts a whole, live board in the folder, or throws an Error. The claim must outlive it.
    Writer(const Claim &claim, const Snapshot &snapshot, const Activity &activity = {});
    Writer(const Writer &) = delete;
    Writer &operator=(const Writer &) = delete;

    /// Sends readers back to their private boards at once.
    ~Writer();

    /// These throw an Error for what the board can't hold, and then leave it as it was.
    void publish(const Snapshot &snapshot);
    void publish(const Activity &activity);
    void publish(const Usage &usage);

    /// To be called every heartbeat_period.
    void beat(Clock::time_point now);

private:
    std::filesystem::path path_;
    Mapped<layout::Board> board_;
};

} // namespace het::core::board
