// SPDX-License-Identifier: MIT
#include "runtime/lane.hpp"

#include "base/section.hpp"
#include "base/thread.hpp"
#include "base/urgency.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;

constexpr auto shortest_nap = 20us;
constexpr auto longest_nap = 400us;
/// How long an idle lane keeps napping, so that a program in a loop never has to wake it.
constexpr auto linger = 3ms;
/// On a device that isn't polled: how long a new command may wait behind a wait for an older one.
constexpr auto blocking_wait = 1ms;
constexpr auto between_looks = 40us;
/// A stream of quiet launches is over when none has come for this long.
constexpr auto stream_gap = 15us;
/// A program in a loop gets its freed memory again without the driver's help.
constexpr auto keep_freed_memory = 1s;
/// Of quiet launches behind one fence.
constexpr std::size_t longest_run = 32;

} // namespace

Lane::Lane(DiscreteDevice &device, Listener &listener, bool traced, const Gate *gate)
    : device_(device), listener_(listener), traced_(traced), gate_(gate),
      thread_(start_thread("het-lane", [this] { work(); })) {}

void Lane::stop() {
    {
        const Lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_ = {};
}

void Lane::wake_thread() {
    if ((napping_ && may_issue()) ||
        (asleep_ && ((!queued_.empty() && !issuing_) || !flying_.empty()))) {
        napping_ = asleep_ = false;
        changed_.notify_one();
    }
}

void Lane::trim_later() {
    const Lock lock(mutex_);
    if (std::exchange(trim_at_, Clock::now() + keep_freed_memory) == never && asleep_) {
        changed_.notify_one();
    }
}

void Lane::push(Op &op) {
    const Lock lock(mutex_);
    ++load_;
    queued_.push_back(&op);
    has_queued_.store(true, std::memory_order_relaxed);
}

void Lane::rouse(Effects &effects) {
    Lock lock(mutex_);
    // Quiet launches come in streams, which go faster if another thread issues them.
    while (device_.info().polled && !streaming_ && may_issue() && !queued_.front()->quiet &&
           queued_.front()->quick() && issue_some(lock, effects, Caller::other)) {
    }
    // That thread then has no time for their results.
    if (device_.info().polled && streaming_ && flying_.size() > 2) {
        look(lock, effects);
    }
    wake_thread();
}

/// For a thread other than the lane's.
bool Lane::look(Lock &lock, Effects &effects) {
    const bool sparing = streaming_ && !queued_.empty();
    if (sparing && Clock::now() < next_look_.load(std::memory_order_relaxed)) {
        return false;
    }
    // The newest flight has only just been issued.
    const bool found = (!sparing || flying_.size() > 1) && reap_one(lock, 0ns, effects);
    if (sparing && !found) {
        next_look_.store(Clock::now() + between_looks, std::memory_order_relaxed);
    }
    return found;
}

bool Lane::help(Effects &effects) {
    if (!busy() || Clock::now() < next_look_.load(std::memory_order_relaxed)) {
        return false;
    }
    Lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) {
        return false;
    }
    if (!look(lock, effects) && (streaming_ || !issue_some(lock, effects, Caller::other))) {
        return false;
    }
    wake_thread();
    return true;
}

void Lane::take_off(Flight flight, Effects &effects) {
    listener_.issued(flight.ops, flight.fence, effects);
    const Lock lock(mutex_);
    flying_.push_back(std::move(flight));
}

/// While an exception is being handled.
void Lane::fail(std::span<Op *const> ops, Effects &effects) {
    load_ -= ops.size();
    listener_.ran(ops, Outcome::of_exception(), effects);
}

/// Puts one fence behind the launches that have none.
void Lane::close(Few<Op *> &quiet, Effects &effects) {
    if (quiet.empty()) {
        return;
    }
    Flight flight{.ops = std::exchange(quiet, {}), .timed = false};
    try {
        flight.fence = device_.mark();
    } catch (...) {
        fail(flight.ops, effects);
        return;
    }
    take_off(std::move(flight), effects);
}

/// One command or piece, or a run of quiet launches.
bool Lane::issue_some(Lock &lock, Effects &effects, Caller caller) {
    const auto allowed = [&] {
        return caller == Caller::own_thread || !queued_.front()->needs_own_thread();
    };
    if (!may_issue() || !allowed()) {
        return false;
    }
    issuing_ = true;
    if (paced()) {
        issue_piece(lock, effects);
        issuing_ = false;
        return true;
    }
    Few<Op *> quiet;
    do {
        Op *const op = queued_.front();
        queued_.pop_front();
        has_queued_.store(!queued_.empty(), std::memory_order_relaxed);
        lock.unlock();
        std::shared_ptr<Fence> fence;
        try {
            const Section section(Section::command);
            if (fence = op->issue(device_); !fence) {
                quiet.push_back(op);
            }
        } catch (...) {
            close(quiet, effects);
            fail({&op, 1}, effects);
        }
        if (fence) {
            close(quiet, effects);
            take_off({{op}, std::move(fence)}, effects);
        }
        lock.lock();
    } while (!quiet.empty() && quiet.size() < longest_run && !queued_.empty() &&
             queued_.front()->quiet && allowed());
    if (!quiet.empty()) {
        lock.unlock();
        close(quiet, effects);
        lock.lock();
    }
    issuing_ = false;
    return true;
}

bool Lane::reap_one(Lock &lock, std::chrono::nanoseconds patience, Effects &effects) {
    if (reaping_ || flying_.empty()) {
        return false;
    }
    Flight &flight = flying_.front(); // stays in place: others only append
    reaping_ = true;
    lock.unlock();

    Outcome outcome;
    try {
        const Section section(Section::command);
        outcome.elapsed = flight.fence->wait(patience);
        outcome.stalled = flight.fence->stalled();
        if (traced_ && outcome.elapsed) {
            const auto time = std::chrono::duration_cast<Clock::duration>(*outcome.elapsed);
            outcome.stamp.begin = flight.fence->began().value_or(Clock::now() - time);
            outcome.stamp.end = outcome.stamp.begin + time;
        }
    } catch (...) {
        outcome = Outcome::of_exception();
    }
    const bool over = outcome.elapsed || outcome.error;
    if (over) {
        if (!flight.timed) {
            outcome.elapsed.reset();
        }
        flight.fence.reset();
        if (flight.piece) {
            land_piece(*flight.piece, outcome);
        }
        if (!flight.ops.empty()) {
            load_ -= flight.ops.size();
            listener_.ran(flight.ops, outcome, effects);
        }
    }

    lock.lock();
    reaping_ = false;
    if (over) {
        flying_.pop_front();
    }
    return over;
}

bool Lane::trim_when_due(Lock &lock) {
    if (trim_at_ == never || Clock::now() < trim_at_) {
        return false;
    }
    trim_at_ = never;
    lock.unlock();
    {
        const Section section(Section::command);
        device_.trim();
    }
    lock.lock();
    return true;
}

void Lane::sleep(Lock &lock) {
    asleep_ = true;
    if (const auto limit = trim_at_; limit != never) {
        changed_.wait_until(lock, limit);
    } else {
        changed_.wait(lock);
    }
    asleep_ = false;
}

void Lane::work() {
    ask_for_short_slices();
    numa::run_near(numa::near_device(device_.info().pci_address, device_.info().name));
    const bool polled = device_.info().polled;
    Effects effects;
    Lock lock(mutex_);

    for (auto active = Clock::now(); !stopping_;) {
        const bool blocks = !polled && !may_issue() && !flying_.empty();
        // A stream of launches comes first. The scheduler's window bounds how long it goes on.
        streaming_ = !paced() && (streaming_ || (!queued_.empty() && queued_.front()->quiet));
        if (streaming_ && queued_.empty()) {
            lock.unlock();
            spin_until(stream_gap, [this] { return has_queued_.load(std::memory_order_relaxed); });
            lock.lock();
            streaming_ = !queued_.empty();
            continue;
        }
        if ((streaming_ && issue_some(lock, effects, Caller::own_thread)) ||
            reap_one(lock, blocks ? blocking_wait : 0ns, effects) ||
            issue_some(lock, effects, Caller::own_thread)) {
            lock.unlock();
            listener_.carry_out(effects);
            lock.lock();
            active = Clock::now();
            continue;
        }
        if (blocks || stopping_ || may_issue() || trim_when_due(lock)) {
            continue;
        }
        const auto quiet = Clock::now() - active;
        if (busy() || (polled && quiet < linger)) {
            napping_ = true;
            changed_.wait_for(lock,
                              std::clamp<Clock::duration>(quiet / 16, shortest_nap, longest_nap));
            napping_ = false;
        } else {
            sleep(lock);
            active = Clock::now();
        }
    }
}

} // namespace het::core
