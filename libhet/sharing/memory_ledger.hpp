// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>

namespace het::core::board {

/// Adds up the GPU memory of processes that share a limit, in one shared file for each user. It
/// needs no daemon.
///
/// A process writes only its own entries, and holds a POSIX record lock on each. The kernel drops
/// those locks however the process ends, which is how the others know that its memory is free. No
/// call waits for another process, so one that is stopped holds nobody up.
///
/// Closing the file drops all of a process's locks, so a process may have only one of these.
class MemoryLedger {
public:
    using Bytes = std::atomic<std::uint64_t>;

    /// Throws an Error if the file can't be made, or is another user's.
    MemoryLedger();

    /// Gives this process an entry in the account `key`, which isn't 0. Null if none is free.
    Bytes *open_entry(std::uint64_t key);
    /// Of all entries in the account. It may include processes that have ended.
    [[nodiscard]] std::uint64_t total(std::uint64_t key) const;
    /// Removes the account's entries of processes that have ended.
    void drop_ended(std::uint64_t key);

private:
    struct File;

    [[nodiscard]] bool set_lock(std::size_t index, short type) const;

    Descriptor descriptor_;
    Mapped<File> file_;
    std::mutex mutex_; ///< protects own_, and the record locks, which all threads share
    std::set<std::size_t> own_;
};

} // namespace het::core::board
