// SPDX-License-Identifier: MIT
#pragma once

#include "graph/launch_template.hpp"

#include <deque>

namespace het::core {

/// Knows the jobs that a device may yet get, and so which data it needs last. The caller holds the
/// runtime's lock.
class EvictionPolicy {
public:
    /// For each job, in the order of submission.
    void expect(Job &job);

    /// The block to evict, of those that weren't used at `tick`. There must be one.
    Block *victim(std::span<Block *const> blocks, std::uint64_t tick);

private:
    /// The first job that isn't placed and needs the block, if there is one in sight.
    const Job *next_user(Block &block);

    static constexpr std::size_t least_kept = 64;

    std::deque<JobRef> jobs_; ///< some have been placed since
    std::size_t prune_at_ = least_kept;
};

} // namespace het::core
