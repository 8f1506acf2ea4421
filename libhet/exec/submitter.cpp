// SPDX-License-Identifier: MIT
#include "exec/submitter.hpp"

namespace het::core {

void Submitter::require_threads(const Kernel *kernel) {
    if (kernel == nullptr) {
        return;
    }
    if ((intake_.has_choice(kernel) || cores_ == nullptr) && !has_setup_thread_) {
        discovery_.thread.start();
        has_setup_thread_ = true;
    }
    pools_.start();
}

/// All of a submission that needs no lock.
std::shared_ptr<PlacedTemplate> Submitter::prepare(const JobDesc &desc, bool internal) {
    require_threads(desc.kernel.get());
    if (intake_.has_choice(desc.kernel.get())) {
        profiles_.load();
    }
    auto templ = std::make_shared<PlacedTemplate>(desc);
    if (!internal) {
        waiter_.wait_for_room();
    }
    return templ;
}

JobRef Submitter::enter(JobRef job, std::span<Job *const> after, Transaction &transaction) {
    intake_.enter(*job, after);
    if (job->state == JobState::blocked && job->kind == JobKind::kernel) {
        transaction.skip_advance();
    }
    return job;
}

JobRef Submitter::submit(const JobDesc &desc, std::span<Job *const> after, bool internal) {
    const auto templ = prepare(desc, internal);
    JobRef job = templ->make_job(values_of(desc.args));
    job->internal = internal;
    Transaction transaction(dispatcher_);
    return enter(std::move(job), after, transaction);
}

JobRef Submitter::submit_and_keep(const JobDesc &desc, std::span<Job *const> after,
                                  std::string_view key, std::weak_ptr<const Kernel> named) {
    auto templ = prepare(desc, false);
    const auto values = values_of(desc.args);
    Transaction transaction(dispatcher_);
    return enter(templates_.add(key, std::move(templ), std::move(named)).make_job(values), after,
                 transaction);
}

JobRef Submitter::submit_like(std::string_view key, std::span<const Value> values,
                              std::span<Job *const> after) {
    waiter_.wait_for_room();
    Transaction transaction(dispatcher_);
    LaunchTemplate *const templ = templates_.find(key);
    return templ != nullptr ? enter(templ->make_job(values), after, transaction) : JobRef();
}

Share Submitter::run(const JobDesc &desc) {
    const JobRef job = submit(desc, {}, /*internal=*/true);
    waiter_.wait(*job);
    if (job->failure) {
        throw Error(*job->failure);
    }
    const auto shares = shares_of(*job);
    return shares.empty() ? Share{} : shares.front();
}

JobRef Submitter::promise() {
    const auto templ = prepare({}, false);
    JobRef job = templ->make_job({});
    job->invalidates_outputs = true; // het can't know what the work behind it has written
    job->blockers = 1;
    expand(*job);
    Transaction transaction(dispatcher_);
    return enter(std::move(job), {}, transaction);
}

void Submitter::fulfil(Job &promised, Failure failure) {
    const Transaction transaction(dispatcher_);
    promised.failure = std::move(failure);
    promised.blockers = 0;
    jobs_.make_ready(promised);
}

bool Submitter::cancel(Job &job) {
    const auto failure = std::make_shared<KeptError>(Error(ECANCELED, "the job was cancelled"));
    failure->requested = true;
    std::vector<JobRef> jobs{JobRef(job)};
    bool any = false;
    Deferred deferred;
    {
        Transaction transaction(dispatcher_, &deferred);
        if (job.kind == JobKind::barrier) {
            jobs = job.finished() ? std::vector<JobRef>() : job.detail->members;
        }
        std::erase_if(jobs, [](const JobRef &each) {
            return each->placed() || each->withdrawn() || has_substitutes(*each) ||
                   (each->detail && each->detail->launch);
        });
        any = !jobs.empty();
        // A job keeps its place in the graph, so that later ones still follow what it had to. One
        // that is being split is done only when its slices in flight are.
        std::erase_if(jobs, [&](const JobRef &each) {
            each->failure = failure;
            each->invalidates_outputs = true; // as if it had failed
            each->cause =
                each->state == JobState::splitting ? FailureCause::own : FailureCause::withdrawn;
            return !each->withdrawn();
        });
        view_.resume();
        transaction.note_progress();
    }
    for (const JobRef &each : jobs) {
        events_.mark_done(*each);
    }
    dispatcher_.run_deferred(deferred);
    return any;
}

std::optional<Error> Submitter::take_failure() {
    const Locked locked(dispatcher_.lock);
    return jobs_.failures.take();
}

std::vector<Share> Submitter::shares_of(const Job &job) {
    if (job.withdrawn() || (!job.shares && job.seconds < 0)) {
        return {};
    }
    if (job.shares) {
        return *job.shares;
    }
    const Locked locked(dispatcher_.lock);
    return {batched_share(*cores_, Seconds(job.seconds))};
}

} // namespace het::core
