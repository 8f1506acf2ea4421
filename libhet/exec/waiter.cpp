// SPDX-License-Identifier: MIT
#include "exec/waiter.hpp"

#include "exec/running_job.hpp"

#include <chrono>

namespace het::core {
namespace {

/// A job that waits, with no thread to replace it, may be the only one left to run others.
constexpr auto longest_sleep_in_job = std::chrono::microseconds(200);

/// While a job waits, it lays no claim to its cores, and the context that it waits for inherits its
/// class.
class PriorityInheritance {
public:
    explicit PriorityInheritance(LeaseDemand &awaited)
        : job_(RunningJob::innermost()), awaited_(awaited) {
        if (job_ == nullptr || !job_->gate.joined()) {
            job_ = nullptr;
            return;
        }
        job_->pass.pause();
        priority_ = job_->demand.count_waiting(job_->gate, 1);
        lend(1);
    }
    PriorityInheritance(const PriorityInheritance &) = delete;
    PriorityInheritance &operator=(const PriorityInheritance &) = delete;
    ~PriorityInheritance() {
        if (job_ != nullptr) {
            lend(-1);
            job_->pass.resume();
            job_->demand.count_waiting(job_->gate, -1);
        }
    }

private:
    void lend(int change) {
        if (&awaited_ != &job_->demand) {
            awaited_.leases.inherit(priority_, change);
        }
    }

    const RunningJob *job_; ///< null if there is none, or no daemon
    LeaseDemand &awaited_;
    policy::Class priority_{};
};

} // namespace

bool Waiter::help() {
    // A thread that is held at the gate wouldn't see that its own wait is over.
    return queues_.help() || ((cores_gate_ == nullptr || !cores_gate_->closed()) &&
                              (executor_.help() || pools_.help()));
}

/// For a job that is about to wait: frees those that share its batch. Throws if `awaited` can't end
/// before it does.
void Waiter::leave_batch(const Job *awaited) {
    const RunningJob *const running = RunningJob::innermost();
    if (running == nullptr || &running->demand != &demand_) {
        return;
    }
    Transaction transaction(dispatcher_);
    Job &self = running->batch != nullptr ? running->batch->current() : *running->job;
    if (running->batch != nullptr) {
        batches_.break_up(*running->batch);
    }
    if (awaited != nullptr && comes_after(*awaited, self)) {
        throw Error(EDEADLK, "a job can't wait for one that comes after itself");
    }
}

template <class Done, class Sleep>
bool Waiter::wait_until(Clock::time_point limit, const Done &done, const Sleep &sleep) {
    cpu::Pool &pool = pools_.own();
    const PriorityInheritance inheritance(demand_);
    const BlockingWait blocking(pool);
    const bool helps = limit == never && !blocking.replaced();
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
        const bool polling = helps && queues_.any_polled_busy();
        if (!pool.full() &&
            now - idle_since < (polling ? tuning::device_spin : tuning::pool_spin)) {
            relax();
        } else {
            sleep(helps && blocking.in_job() ? now + longest_sleep_in_job : limit);
        }
    }
    return true;
}

bool Waiter::wait_for_fewer(std::uint64_t than, Clock::time_point limit) {
    return wait_until(
        limit, [&] { return events_.pending() < than; },
        [&](Clock::time_point until) { events_.sleep_while_pending(than, until); });
}

bool Waiter::wait(Job &job, Clock::time_point limit) {
    leave_batch(limit == never ? &job : nullptr);
    return wait_until(
        limit, [&] { return job.done(); },
        [&](Clock::time_point until) {
            const auto state = job.event.fetch_or(Job::is_slept_on) | Job::is_slept_on;
            if ((state & Job::is_done) == 0) {
                sleep_on(job.event, state, until);
            }
        });
}

bool Waiter::wait_all(Clock::time_point limit) {
    if (pools_.own().caller_has_slot()) {
        throw Error(EDEADLK, "a job can't wait for all jobs, being one of them");
    }
    return wait_for_fewer(1, limit);
}

} // namespace het::core
