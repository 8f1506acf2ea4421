// SPDX-License-Identifier: MIT
// Waiting for jobs and for promises, and cancelling jobs.
#include "context/runtime.hpp"
#include "exec/running_job.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;

/// How long a waiter polls a GPU before it leaves that to the queue's thread. Being woken by that
/// costs about 1% of this.
constexpr auto device_spin = 30ms;
constexpr auto pool_spin = 100us;
/// A job that waits, with no thread to relieve it, may be the only one left to run others.
constexpr auto task_nap = 200us;

/// While it lives, a job that waits leaves its core to another thread. It runs no jobs itself: one
/// of those might wait for it, and both would then wait for ever.
class Leave {
public:
    explicit Leave(cpu::Pool &pool) : absence_(pool) {
        if (absence_.from_task()) {
            relief_.emplace(pool);
        }
    }

    [[nodiscard]] bool from_task() const { return absence_.from_task(); }
    [[nodiscard]] bool relieved() const { return relief_ && relief_->came(); }

private:
    cpu::Pool::Absence absence_;
    std::optional<cpu::Pool::Relief> relief_;
};

} // namespace

bool Runtime::help() {
    for (DeviceQueue *queue : std::span(polled_queues_).first(polled_count_)) {
        if (Deferred deferred; queue->help(deferred)) {
            run_deferred(deferred);
            return true;
        }
    }
    // A thread that is held at the gate wouldn't see that its own wait is over.
    if (const LeaseGate *const gate = cores_gate_; gate != nullptr && gate->closed()) {
        return false;
    }
    return (batches_.wants_workers() && (*pools_)[0].help_with([this] { run_one_batch(); })) ||
           pools_->help();
}

/// For a job that is about to wait: frees those that share its batch. Throws if `awaited` can't end
/// before it does.
void Runtime::leave_batch(const Job *awaited) {
    const RunningJob *const running = RunningJob::innermost();
    if (running == nullptr || &running->runtime != this) {
        return;
    }
    Deferred deferred;
    Lock lock(mutex_);
    Job &self = running->batch != nullptr ? running->batch->current() : *running->job;
    if (running->batch != nullptr) {
        batches_.break_up(*running->batch);
        settle(deferred, false);
    }
    const bool circular = awaited != nullptr && comes_after(*awaited, self);
    lock.unlock();
    run_deferred(deferred);
    if (circular) {
        throw Error(EDEADLK, "a job can't wait for one that comes after itself");
    }
}

template <class Done, class Sleep>
bool Runtime::wait_until(Clock::time_point limit, const Done &done, const Sleep &sleep) {
    cpu::Pool &pool = pools_->own();
    const ResumeDuringExit resume;
    const PriorityInheritance inheritance(*this);
    const Leave leave(pool);
    const bool helps = limit == never && !leave.relieved();
    for (Clock::time_point idle_since; !done();) {
        if (helps && help()) {
            idle_since = {};
            continue;
        }
        const auto now = Clock::now();
        if (now >= limit) {
            return done();
        }
        idle_since = idle_since == Clock::time_point{} ? now : idle_since;
        const bool polling =
            helps &&
            std::ranges::any_of(std::span(polled_queues_).first(polled_count_), &DeviceQueue::busy);
        if (!pool.full() && now - idle_since < (polling ? device_spin : pool_spin)) {
            relax();
        } else {
            sleep(helps && leave.from_task() ? now + task_nap : limit);
        }
    }
    return true;
}

template <class Done> bool Runtime::wait_for_progress(Clock::time_point limit, const Done &done) {
    return wait_until(limit, done, [&](Clock::time_point until) {
        ++sleepers_;
        if (const std::uint32_t seen = drained_; !done()) {
            sleep_on(drained_, seen, until);
        }
        --sleepers_;
    });
}

/// For what a background thread does, which may take jobs of its own.
void Runtime::await(Lock &lock, const std::function<bool()> &done) {
    if (!done()) {
        const ResumeDuringExit resume;
        const Leave leave(pools_->own());
        progress_.wait(lock, done);
    }
}

bool Runtime::wait(Job &job, Clock::time_point limit) {
    leave_batch(limit == never ? &job : nullptr);
    return wait_until(
        limit, [&] { return job.done(); },
        [&](Clock::time_point until) {
            const auto state = job.state.fetch_or(Job::is_slept_on) | Job::is_slept_on;
            if ((state & Job::is_done) == 0) {
                sleep_on(job.state, state, until);
            }
        });
}

bool Runtime::wait_all(Clock::time_point limit) {
    if (pools_->own().seats_caller()) {
        throw Error(EDEADLK, "a job can't wait for all jobs, being one of them");
    }
    return wait_for_progress(limit, [this] { return pending() == 0; });
}

void Runtime::wait_for_room() {
    // All that is pending may be waiting for the job that submits.
    if (accepted_.load(std::memory_order_relaxed) - announced_.load(std::memory_order_relaxed) >=
            HET_MAX_PENDING &&
        !pools_->own().seats_caller()) {
        wait_for_progress(never, [this] { return pending() < HET_MAX_PENDING; });
    }
}

std::optional<Error> Runtime::take_failure() {
    const Lock lock(mutex_);
    return commands_.failures().take();
}

void Runtime::mark_done(Job &job) {
    const std::uint32_t before = job.state.fetch_or(Job::is_done, std::memory_order_acq_rel);
    if ((before & Job::is_slept_on) != 0) {
        wake_sleepers(job.state);
    }
    if ((before & Job::is_watched) != 0) {
        watchers_.signal(job);
    }
}

JobRef Runtime::promise() {
    const auto nothing = std::make_shared<LaunchTemplate>(JobDesc{});
    JobRef job = nothing->make_job({});
    job->ends_replay = true;
    job->invalidates_outputs = true; // het can't know what the work behind it has written
    job->blockers = 1;
    wait_for_room();
    const Lock lock(mutex_);
    expand(*job);
    enter(*job, {});
    return job;
}

void Runtime::keep(Job &promised, Failure failure) {
    Deferred deferred;
    Lock lock(mutex_);
    promised.failure = std::move(failure);
    promised.blockers = 0;
    ready_.push_back(&promised);
    settle(deferred, false);
    lock.unlock();
    run_deferred(deferred);
}

bool Runtime::cancel(Job &job) {
    const auto failure = std::make_shared<KeptError>(Error(ECANCELED, "the job was cancelled"));
    failure->requested = true;
    std::vector<JobRef> jobs{JobRef(job)};
    Deferred deferred;
    Lock lock(mutex_);
    if (job.ends_replay) {
        jobs = job.finished ? std::vector<JobRef>() : job.detail->members;
    }
    std::erase_if(jobs, [](const JobRef &each) {
        return each->placed || each->withdrawn || ran_one_by_one(*each) ||
               (each->detail && !each->detail->launches.empty());
    });
    const bool any = !jobs.empty();
    // A job keeps its place in the graph, so that later ones still follow what it had to.
    std::erase_if(jobs, [&](const JobRef &each) {
        each->failure = failure;
        each->cancelled = false;
        each->invalidates_outputs = true; // as if it had failed
        each->withdrawn = !each->detail || !each->detail->split;
        return !each->withdrawn;
    });
    scheduler_.unpark(ready_);
    settle(deferred, true);
    lock.unlock();
    for (const JobRef &each : jobs) {
        mark_done(*each);
    }
    run_deferred(deferred);
    return any;
}

} // namespace het::core
