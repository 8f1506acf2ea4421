// SPDX-License-Identifier: MIT
// The threads that run batches: the pool's, and those that wait.
#include "context/runtime.hpp"
#include "exec/running_job.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;

/// A runner that came back at once for each tiny job would fight its submitter for the lock. It
/// stays away for longer the longer the stream of them goes on.
constexpr auto least_backoff = 6us, most_backoff = 48us;
/// A batch that is seen twice, this far apart, holds a job that has turned out long.
constexpr auto between_patrols = 1ms;
/// A program that runs only batches must notice a daemon too.
constexpr unsigned trains_between_looks = 256;

} // namespace

void Runtime::request_workers(Deferred &deferred) {
    if (const unsigned wanted = batches_.demand((*pools_)[0].size()); wanted > idle_workers_) {
        deferred.workers += wanted - std::exchange(idle_workers_, wanted);
    }
    if (leases_.joined()) {
        report_demand();
    }
}

/// Leaves the caller to settle what has ended. Returns whether there was any job to run.
bool Runtime::run_batch(Batch &batch, Lock &lock, Deferred &deferred) {
    Processor &cores = topology_.processors().front();
    LeaseGate::Pass pass;
    ++batches_running_;
    if (cores.gate.paced()) {
        lock.unlock();
        run_deferred(deferred);
        pass = pass_to_cores(cores, 1);
        lock.lock();
    } else if (cores.gate.joined()) {
        pass = cores.gate.pass();
    } else if (++trains_unjoined_ % trains_between_looks == 0) {
        scheduler_.follow_board(Clock::now());
    }
    const bool loaded = batches_.load(batch);
    batches_running_ -= loaded ? 0 : 1;
    settle(deferred, false);
    if (!loaded) {
        return false;
    }
    const bool watch = batches_.any_out() && !std::exchange(watching_trains_, true);
    lock.unlock();
    if (watch) {
        try {
            batch_watcher_.post([this] { watch_batches(); });
        } catch (const std::system_error &) {
            // At the limit of threads there is no one to free the others from a job that blocks.
            const Lock again(mutex_);
            watching_trains_ = false;
        }
    }
    run_deferred(deferred);
    {
        const Section section(Section::user);
        const RunningJob running(*this, nullptr, &batch, cores.gate, pass);
        batch.run();
    }
    lock.lock();
    --batches_running_;
    batches_.unload(batch);
    return true;
}

void Runtime::run_batches() {
    const cpu::Pool &pool = (*pools_)[0];
    Batch batch;
    Deferred deferred;
    auto backoff = least_backoff;
    Lock lock(mutex_);
    std::uint64_t seen = submitted_.load(std::memory_order_relaxed);
    for (bool just_called = true;; just_called = false) {
        --idle_workers_;
        const bool ran = run_batch(batch, lock, deferred);
        const auto submitted = submitted_.load(std::memory_order_relaxed);
        const bool more_coming = std::exchange(seen, submitted) != submitted;
        ++idle_workers_;
        settle(deferred, false);
        // A submitter that waits at once runs its job itself, and is quicker if it calls no one.
        const bool forestalled =
            !ran && (just_called || more_coming) && batches_.empty() && !pool.full();
        const bool lingers = (forestalled || (more_coming && batch.light())) && idle_workers_ == 1;
        // A thread that only helps while it waits must get back to see whether its wait is over.
        if (!pool.employs_caller() || pool.seat_wanted() ||
            !(batches_.wants_workers() || lingers)) {
            break;
        }
        if (lingers) {
            lock.unlock();
            run_deferred(deferred);
            spin_until(backoff, [] { return false; });
            backoff = std::min(2 * backoff, most_backoff);
            lock.lock();
        }
    }
    --idle_workers_;
    request_workers(deferred);
    lock.unlock();
    run_deferred(deferred);
}

void Runtime::run_one_batch() {
    Batch batch;
    Deferred deferred;
    Lock lock(mutex_);
    run_batch(batch, lock, deferred);
    settle(deferred, false);
    lock.unlock();
    run_deferred(deferred);
}

void Runtime::watch_batches() {
    Deferred deferred;
    for (std::uint64_t seen = 0;;) {
        std::this_thread::sleep_for(between_patrols);
        Lock lock(mutex_);
        if (std::exchange(seen, batches_.started()) == batches_.started() && !batches_.any_out()) {
            watching_trains_ = false;
            return;
        }
        batches_.break_up_stuck();
        settle(deferred, false);
        lock.unlock();
        run_deferred(deferred);
    }
}

} // namespace het::core
