// SPDX-License-Identifier: MIT
// The threads that run trains: the pool's, and those that wait.
#include "runtime/running.hpp"
#include "runtime/runtime.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;

/// A runner that came back at once for each tiny job would fight its submitter for the lock. It
/// stays away for longer the longer the stream of them goes on.
constexpr auto least_dally = 6us, most_dally = 48us;
/// A train that is seen twice, this far apart, holds a job that has turned out long.
constexpr auto between_patrols = 1ms;
/// A program that runs only trains must notice a daemon too.
constexpr unsigned trains_between_looks = 256;

} // namespace

void Runtime::call_runners(Effects &effects) {
    if (const unsigned wanted = express_.demand((*pools_)[0].size()); wanted > runners_on_call_) {
        effects.runners += wanted - std::exchange(runners_on_call_, wanted);
    }
    if (sharing_.joined()) {
        report_demand();
    }
}

/// Leaves the caller to settle what has ended. Returns whether there was any job to run.
bool Runtime::run_train(Train &train, Lock &lock, Effects &effects) {
    Processor &cores = topology_.processors().front();
    Gate::Pass pass;
    ++trains_running_;
    if (cores.gate.paced()) {
        lock.unlock();
        carry_out(effects);
        pass = pass_to_cores(cores, 1);
        lock.lock();
    } else if (cores.gate.joined()) {
        pass = cores.gate.pass();
    } else if (++trains_unjoined_ % trains_between_looks == 0) {
        scheduler_.follow_board(Clock::now());
    }
    const bool loaded = express_.load(train);
    trains_running_ -= loaded ? 0 : 1;
    settle(effects, false);
    if (!loaded) {
        return false;
    }
    const bool watch = express_.any_out() && !std::exchange(watching_trains_, true);
    lock.unlock();
    if (watch) {
        try {
            train_watcher_.post([this] { watch_trains(); });
        } catch (const std::system_error &) {
            // At the limit of threads there is no one to free the others from a job that blocks.
            const Lock again(mutex_);
            watching_trains_ = false;
        }
    }
    carry_out(effects);
    {
        const Section section(Section::user);
        const Running running(*this, nullptr, &train, cores.gate, pass);
        train.run();
    }
    lock.lock();
    --trains_running_;
    express_.unload(train);
    return true;
}

void Runtime::run_trains() {
    const cpu::Pool &pool = (*pools_)[0];
    Train train;
    Effects effects;
    auto dally = least_dally;
    Lock lock(mutex_);
    std::uint64_t seen = submitted_.load(std::memory_order_relaxed);
    for (bool just_called = true;; just_called = false) {
        --runners_on_call_;
        const bool ran = run_train(train, lock, effects);
        const auto submitted = submitted_.load(std::memory_order_relaxed);
        const bool more_coming = std::exchange(seen, submitted) != submitted;
        ++runners_on_call_;
        settle(effects, false);
        // A submitter that waits at once runs its job itself, and is quicker if it calls no one.
        const bool forestalled =
            !ran && (just_called || more_coming) && express_.empty() && !pool.full();
        const bool lingers =
            (forestalled || (more_coming && train.light())) && runners_on_call_ == 1;
        // A thread that only helps while it waits must get back to see whether its wait is over.
        if (!pool.employs_caller() || pool.seat_wanted() ||
            !(express_.wants_runners() || lingers)) {
            break;
        }
        if (lingers) {
            lock.unlock();
            carry_out(effects);
            spin_until(dally, [] { return false; });
            dally = std::min(2 * dally, most_dally);
            lock.lock();
        }
    }
    --runners_on_call_;
    call_runners(effects);
    lock.unlock();
    carry_out(effects);
}

void Runtime::run_one_train() {
    Train train;
    Effects effects;
    Lock lock(mutex_);
    run_train(train, lock, effects);
    settle(effects, false);
    lock.unlock();
    carry_out(effects);
}

void Runtime::watch_trains() {
    Effects effects;
    for (std::uint64_t seen = 0;;) {
        std::this_thread::sleep_for(between_patrols);
        Lock lock(mutex_);
        if (std::exchange(seen, express_.departures()) == express_.departures() &&
            !express_.any_out()) {
            watching_trains_ = false;
            return;
        }
        express_.break_up_stuck();
        settle(effects, false);
        lock.unlock();
        carry_out(effects);
    }
}

} // namespace het::core
