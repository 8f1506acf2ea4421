// SPDX-License-Identifier: MIT
#include "graph/job_graph.hpp"

namespace het::core {

namespace {

void add_share(std::vector<Share> &shares, const Share &part, double fraction) {
    auto sum = std::ranges::find(shares, part.backend, &Share::backend);
    if (sum == shares.end()) {
        shares.emplace_back(part).fraction *= fraction;
        return;
    }
    sum->fraction += part.fraction * fraction;
    sum->run += part.run;
    sum->transfer += part.transfer;
    sum->joules += part.joules;
    sum->bytes_moved += part.bytes_moved;
    sum->begin = std::min(sum->begin, part.begin);
    sum->end = std::max(sum->end, part.end);
}

void take_outcome_of_substitutes(Job &job) {
    const auto &substitutes = job.detail->substitutes;
    job.cause = job.failure == substitutes.back().job->failure ? FailureCause::own : job.cause;
    job.invalidates_outputs = job.invalidates_outputs || !substitutes.front().job->failure ||
                              (!job.detail->fused && substitutes.front().job->invalidates_outputs);
    if (!job.shares) {
        job.shares = std::make_unique<std::vector<Share>>();
    }
    const bool factors = job.detail->kernel->builtin == Builtin::potrf;
    for (const auto &[part, fraction, first_row] : substitutes) {
        for (const Share &share : part->shares ? std::span(*part->shares) : std::span<Share>()) {
            add_share(*job.shares, share, fraction);
        }
        if (factors && job.failure && job.failure == part->failure && job.failure->code() == EDOM) {
            job.failure = to_failure(not_positive_definite(first_row + failed_minor(*job.failure)));
        }
    }
}

} // namespace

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
        if (has_substitutes(job)) {
            take_outcome_of_substitutes(job);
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
