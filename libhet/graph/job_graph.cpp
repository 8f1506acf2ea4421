// SPDX-License-Identifier: MIT
#include "graph/job_graph.hpp"

namespace het::core {

void JobGraph::mark_placed(Job &job, bool release_now) {
    job.state = JobState::placed;
    if (release_now) {
        release(job, ready);
    }
    if (job.unfinished == 0) {
        ended_.push_back(&job);
    }
}

void JobGraph::finish_ended(ShortList<Job *> &finished, Garbage &garbage) {
    while (!ended_.empty()) {
        Job &job = *ended_.back();
        ended_.pop_back();
        if (job.detail) {
            job.detail->launch.reset();
        }
        if (ran_one_by_one(job)) {
            const auto &members = job.detail->unfused;
            job.cause = job.failure == members.back()->failure ? FailureCause::own : job.cause;
            job.invalidates_outputs = job.invalidates_outputs || !members.front()->failure;
        }
        if (job.state != JobState::released) {
            release(job, ready);
        }
        job.state = JobState::finished;
        retire(job, ended_);
        if (job.failure && !job.internal) {
            failures.add(job);
        }
        job.templ->passed = !job.failure;
        job.templ->let_go(job, garbage);
        finished.push_back(&job);
    }
}

} // namespace het::core
