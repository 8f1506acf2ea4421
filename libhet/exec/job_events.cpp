// SPDX-License-Identifier: MIT
#include "exec/job_events.hpp"

namespace het::core {

void JobEvents::mark_done(Job &job) {
    const std::uint32_t before = job.event.fetch_or(Job::is_done, std::memory_order_acq_rel);
    if ((before & Job::is_slept_on) != 0) {
        wake_sleepers(job.event);
    }
    if ((before & Job::is_watched) != 0) {
        watchers.signal(job);
    }
}

void JobEvents::announce(Deferred &deferred) {
    // Whoever sees a job done may count on its kernel and buffers having been let go.
    for (Job *job : deferred.finished) {
        job->detail.reset();
    }
    deferred.garbage.clear();
    std::uint64_t count = 0;
    for (Job *job : deferred.finished) {
        const JobRef last = JobRef::adopt(job);
        count += job->internal ? 0 : 1;
        mark_done(*job);
    }
    deferred.finished.clear();
    // Sequentially consistent, as is a sleeper's counting itself before it looks at what is
    // pending.
    const std::uint64_t gone = done_ += count;
    if (sleepers_ == 0) {
        return;
    }
    const std::uint64_t left = submitted() - gone;
    if (left == 0 || (left < HET_MAX_PENDING && left + count >= HET_MAX_PENDING)) {
        ++drained_;
        wake_sleepers(drained_);
    }
}

void JobEvents::sleep_while_pending(std::uint64_t most, Clock::time_point until) {
    ++sleepers_;
    if (const std::uint32_t seen = drained_; pending() >= most) {
        sleep_on(drained_, seen, until);
    }
    --sleepers_;
}

} // namespace het::core
