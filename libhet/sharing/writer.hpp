// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"
#include "sharing/layout.hpp"

namespace het::core::board {

/// An exclusive lock on the board's folder, which lets one process at a time write there.
class FolderLock {
public:
    /// Creates `dir` if needed. Throws an Error, with EBUSY if another process holds the lock.
    explicit FolderLock(std::filesystem::path dir);

    [[nodiscard]] const std::filesystem::path &dir() const { return dir_; }

private:
    std::filesystem::path dir_;
    Descriptor lock_;
};

/// The daemon's end of the board. One thread uses it at a time.
class Writer {
public:
    /// Creates a complete, live board in the folder, or throws an Error. The lock must outlive it.
    Writer(const FolderLock &lock, const Snapshot &snapshot, const Activity &activity = {});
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
