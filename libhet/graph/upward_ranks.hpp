// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job.hpp"

#include <deque>
#include <functional>
#include <vector>

namespace het::core {

/// Keeps the upward rank of each job that waits for a device: the least time from its start to the
/// end of the graph. The depth-first search for it stops after a given number of steps and goes on
/// at the next call, so no call is long. Ranks are reused until the graph has grown enough to pay
/// for a new epoch. The caller holds the context's lock.
class UpwardRanks {
public:
    /// Given a job and the greatest rank of its successors, it sets the job's own.
    using SetRank = std::function<void(Job &, float)>;

    /// For a ready job that begins to wait.
    void add(Job &job);
    /// `submitted` counts all jobs so far.
    void update(std::uint64_t submitted, std::size_t steps, const SetRank &set_rank);

private:
    struct Frame {
        JobRef job;
        std::size_t next_edge = 0;
        float longest = 0;
    };

    void step(const SetRank &set_rank);

    std::deque<JobRef> unranked_, ranked_; ///< in this epoch; some no longer wait
    std::vector<Frame> stack_;
    bool caught_up_ = true; ///< the last call had steps to spare
    std::uint32_t epoch_ = 1;
    std::uint64_t epoch_began_ = 0; ///< in jobs submitted
    std::uint64_t visited_ = 0;     ///< jobs, in this epoch
};

} // namespace het::core
