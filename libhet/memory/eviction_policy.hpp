// SPDX-License-Identifier: MIT
#pragma once

#include "memory/storage.hpp"

#include <deque>

namespace het::core {

/// Chooses the block to evict by Belady's rule: the one that pending jobs need last, and of those
/// that none needs, the one that was used longest ago. A new rule goes in victim(). The caller
/// holds the context's lock.
class EvictionPolicy {
public:
    /// For each job, in the order of submission.
    void expect(Job &job);

    /// Never one that was last used at `tick`, which the current launch needs. Some block must be
    /// older.
    Block *victim(std::span<Block *const> blocks, std::uint64_t tick);

private:
    void drop_placed();
    /// The first job that isn't placed and needs the block, if there is one in sight.
    const Job *next_user(Block &block);

    static constexpr std::size_t least_kept = 64;

    std::deque<JobRef> jobs_; ///< some have been placed since
    std::size_t prune_at_ = least_kept;
};

} // namespace het::core
