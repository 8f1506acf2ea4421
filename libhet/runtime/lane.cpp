// SPDX-License-Identifier: MIT
#include "runtime/lane.hpp"

#include "base/thread.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace het::core {
namespace {

using namespace std::chrono_literals;

constexpr auto shortest_nap = 20us;
constexpr auto longest_nap = 400us;
/// How long an idle lane keeps napping, so that a program in a loop never has to wake it.
constexpr auto linger = 3ms;
/// On a device that isn't polled: how long a new command may wait behind a wait for an older one.
constexpr auto blocking_wait = 1ms;

/// A lane runs for microseconds at a time, and must not wait for a busy core's time slice to end.
/// Kernels from 6.12 on let a thread that asks for a short slice go first; older ones ignore it.
void ask_for_short_slices() {
    struct {
        std::uint32_t size, policy;
        std::uint64_t flags;
        std::int32_t nice;
        std::uint32_t priority;
        std::uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes{}; // struct sched_attr, which glibc 2.36 lacks
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = 100'000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

} // namespace

Lane::Lane(DiscreteDevice &device, Listener &listener)
    : device_(device), listener_(listener), thread_(start_thread("het-lane", [this] { work(); })) {}

void Lane::stop() {
    {
        const Lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_ = {};
}

void Lane::rouse() {
    if ((!queued_.empty() && !issuing_) || (asleep_ && !flying_.empty())) {
        asleep_ = false;
        changed_.notify_one();
    }
}

void Lane::push(Op &op, Effects &effects) {
    const bool quick = device_.info().polled && op.quick();
    Lock lock(mutex_);
    ++load_;
    queued_.push_back(&op);
    if (quick && queued_.size() == 1) {
        issue_one(lock, effects);
    }
    rouse();
}

bool Lane::help(Effects &effects) {
    if (!busy()) {
        return false;
    }
    Lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock() || !(reap_one(lock, 0ns, effects) || issue_one(lock, effects))) {
        return false;
    }
    rouse();
    return true;
}

bool Lane::issue_one(Lock &lock, Effects &effects) {
    if (issuing_ || queued_.empty()) {
        return false;
    }
    Op &op = *queued_.front();
    queued_.pop_front();
    issuing_ = true;
    lock.unlock();

    std::shared_ptr<Fence> fence;
    Failure error;
    try {
        fence = op.issue(device_);
    } catch (...) {
        error = to_failure(current_error());
    }
    if (fence) {
        listener_.issued(op, fence, effects);
    } else {
        --load_;
        listener_.ran(op, {.error = std::move(error)}, effects);
    }

    lock.lock();
    issuing_ = false;
    if (fence) {
        flying_.emplace_back(&op, std::move(fence));
    }
    return true;
}

bool Lane::reap_one(Lock &lock, std::chrono::nanoseconds patience, Effects &effects) {
    if (reaping_ || flying_.empty()) {
        return false;
    }
    auto &[op, fence] = flying_.front(); // stays in place: others only append
    reaping_ = true;
    lock.unlock();

    Outcome outcome;
    try {
        outcome.elapsed = fence->wait(patience);
        outcome.stalled = fence->stalled();
    } catch (...) {
        outcome.error = to_failure(current_error());
    }
    const bool over = outcome.elapsed || outcome.error;
    if (over) {
        fence.reset();
        --load_;
        listener_.ran(*op, std::move(outcome), effects);
    }

    lock.lock();
    reaping_ = false;
    if (over) {
        flying_.pop_front();
    }
    return over;
}

void Lane::work() {
    ask_for_short_slices();
    const bool polled = device_.info().polled;
    Effects effects;
    Lock lock(mutex_);
    for (auto active = Clock::now(); !stopping_;) {
        const bool blocks = !polled && queued_.empty() && !flying_.empty();
        if (reap_one(lock, blocks ? blocking_wait : 0ns, effects) || issue_one(lock, effects)) {
            lock.unlock();
            listener_.carry_out(effects);
            lock.lock();
            active = Clock::now();
            continue;
        }
        if (blocks || stopping_) {
            continue;
        }
        const auto quiet = Clock::now() - active;
        if (busy() || (polled && quiet < linger)) {
            changed_.wait_for(lock,
                              std::clamp<Clock::duration>(quiet / 16, shortest_nap, longest_nap));
        } else {
            asleep_ = true;
            changed_.wait(lock);
            asleep_ = false;
            active = Clock::now();
        }
    }
}

} // namespace het::core
