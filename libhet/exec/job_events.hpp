// SPDX-License-Identifier: MIT
#pragma once

#include "exec/event_watchers.hpp"
#include "exec/executor.hpp"

#include <atomic>

namespace het::core {

/// Tells the program that jobs are done, and counts those of its jobs that aren't. Any thread may
/// call it.
class JobEvents {
public:
    /// Only the holder of the lock changes this count.
    void count_submitted() HET_LOCKED {
        submitted_.store(submitted() + 1, std::memory_order_relaxed);
    }
    [[nodiscard]] std::uint64_t submitted() const {
        return submitted_.load(std::memory_order_relaxed);
    }
    [[nodiscard]] std::uint64_t pending() const {
        const std::uint64_t done = done_;
        return submitted() - done;
    }
    /// Frees the garbage, and then makes the finished jobs done.
    void announce(Deferred &deferred) HET_UNLOCKED;
    void mark_done(Job &job) HET_UNLOCKED;
    /// Unless fewer than `most` are pending, it sleeps until none are, or fewer than
    /// HET_MAX_PENDING. It may return early.
    void sleep_while_pending(std::uint64_t most, Clock::time_point until);

    EventWatchers watchers;

private:
    alignas(64) std::atomic<std::uint64_t> submitted_{0};
    alignas(64) std::atomic<std::uint64_t> done_{0};
    std::atomic<unsigned> sleepers_{0};
    Futex drained_{0}; ///< they sleep on it
};

} // namespace het::core
