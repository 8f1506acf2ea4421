// SPDX-License-Identifier: MIT
#pragma once

#include "graph/dependencies.hpp"
#include "graph/failure_log.hpp"

namespace het::core {

/// Takes a context's jobs from state to state. The caller holds the context's lock.
class JobGraph {
public:
    /// Gives a new job its serial. The graph keeps it, and what it uses, until it has finished.
    void adopt(Job &job) {
        job.templ->hold(job);
        job.references.store(2, std::memory_order_relaxed); // the caller's and the graph's
        job.serial = submitted_++;
    }
    /// For an adopted job whose predecessors are all released.
    void make_ready(Job &job) {
        job.state = JobState::ready;
        ready.push_back(&job);
    }
    /// The job gets no more commands. With `release_now`, its device keeps its successors behind
    /// it, so they needn't wait until it has finished.
    void mark_placed(Job &job, bool release_now = false);
    /// One of the things that the job counts as `unfinished` is over.
    void count_down(Job &job) {
        if (--job.unfinished == 0 && job.placed()) {
            ended_.push_back(&job);
        }
    }
    /// Finishes the placed jobs that have nothing left to wait for, and appends them to `finished`
    /// with the graph's reference.
    void finish_ended(ShortList<Job *> &finished, Garbage &garbage);

    [[nodiscard]] std::uint64_t submitted() const { return submitted_; }

    Jobs ready; ///< that no one has taken yet
    FailureLog failures;

private:
    Jobs ended_;
    std::uint64_t submitted_ = 0;
};

} // namespace het::core
