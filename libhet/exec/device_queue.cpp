// SPDX-License-Identifier: MIT
#include "exec/device_queue.hpp"

#include "base/section.hpp"
#include "base/thread.hpp"
#include "base/urgency.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;

constexpr auto shortest_nap = 20us;
constexpr auto longest_nap = 400us;
/// How long an idle queue keeps napping, so that a program in a loop never has to wake it.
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

DeviceQueue::DeviceQueue(DiscreteDevice &device, Listener &listener, bool traced,
                         const LeaseGate *gate)
    : device_(device), listener_(listener), traced_(traced), gate_(gate),
      thread_(start_thread("het-lane", [this] { work(); })) {}

void DeviceQueue::stop() {
    {
        const Lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_ = {};
}

void DeviceQueue::wake_thread() {
    if ((napping_ && may_issue()) ||
        (asleep_ && ((!queued_.empty() && !issuing_) || !in_flight_.empty()))) {
        napping_ = asleep_ = false;
        changed_.notify_one();
    }
}

void DeviceQueue::trim_later() {
    const Lock lock(mutex_);
    if (std::exchange(trim_at_, Clock::now() + keep_freed_memory) == never && asleep_) {
        changed_.notify_one();
    }
}

void DeviceQueue::push(Command &command) {
    const Lock lock(mutex_);
    ++load_;
    queued_.push_back(&command);
    has_queued_.store(true, std::memory_order_relaxed);
}

void DeviceQueue::wake(Deferred &deferred) {
    Lock lock(mutex_);
    // Quiet launches come in streams, which go faster if another thread issues them.
    while (device_.info().polled && !streaming_ && may_issue() && !queued_.front()->quiet &&
           queued_.front()->quick() && issue_some(lock, deferred, Caller::other)) {
    }
    // That thread then has no time for their results.
    if (device_.info().polled && streaming_ && in_flight_.size() > 2) {
        look(lock, deferred);
    }
    wake_thread();
}

/// For a thread other than the queue's.
bool DeviceQueue::look(Lock &lock, Deferred &deferred) {
    const bool sparing = streaming_ && !queued_.empty();
    if (sparing && Clock::now() < next_look_.load(std::memory_order_relaxed)) {
        return false;
    }
    // The newest flight has only just been issued.
    const bool found = (!sparing || in_flight_.size() > 1) && reap_one(lock, 0ns, deferred);
    if (sparing && !found) {
        next_look_.store(Clock::now() + between_looks, std::memory_order_relaxed);
    }
    return found;
}

bool DeviceQueue::help(Deferred &deferred) {
    if (!busy() || Clock::now() < next_look_.load(std::memory_order_relaxed)) {
        return false;
    }
    Lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) {
        return false;
    }
    if (!look(lock, deferred) && (streaming_ || !issue_some(lock, deferred, Caller::other))) {
        return false;
    }
    wake_thread();
    return true;
}

void DeviceQueue::submit(Submission submission, Deferred &deferred) {
    listener_.issued(submission.commands, submission.fence, deferred);
    const Lock lock(mutex_);
    in_flight_.push_back(std::move(submission));
}

/// While an exception is being handled.
void DeviceQueue::fail(std::span<Command *const> commands, Deferred &deferred) {
    load_ -= commands.size();
    listener_.ran(commands, Outcome::of_exception(), deferred);
}

/// Puts one fence behind the launches that have none.
void DeviceQueue::close(ShortList<Command *> &quiet, Deferred &deferred) {
    if (quiet.empty()) {
        return;
    }
    Submission submission{.commands = std::exchange(quiet, {}), .timed = false};
    try {
        submission.fence = device_.mark();
    } catch (...) {
        fail(submission.commands, deferred);
        return;
    }
    submit(std::move(submission), deferred);
}

/// One command or piece, or a run of quiet launches.
bool DeviceQueue::issue_some(Lock &lock, Deferred &deferred, Caller caller) {
    const auto allowed = [&] {
        return caller == Caller::own_thread || !queued_.front()->needs_own_thread();
    };
    if (!may_issue() || !allowed()) {
        return false;
    }
    issuing_ = true;
    if (paced()) {
        issue_piece(lock, deferred);
        issuing_ = false;
        return true;
    }
    ShortList<Command *> quiet;
    do {
        Command *const command = queued_.front();
        queued_.pop_front();
        has_queued_.store(!queued_.empty(), std::memory_order_relaxed);
        lock.unlock();
        std::shared_ptr<Fence> fence;
        try {
            const Section section(Section::command);
            if (fence = command->issue(device_); !fence) {
                quiet.push_back(command);
            }
        } catch (...) {
            close(quiet, deferred);
            fail({&command, 1}, deferred);
        }
        if (fence) {
            close(quiet, deferred);
            submit({{command}, std::move(fence)}, deferred);
        }
        lock.lock();
    } while (!quiet.empty() && quiet.size() < longest_run && !queued_.empty() &&
             queued_.front()->quiet && allowed());
    if (!quiet.empty()) {
        lock.unlock();
        close(quiet, deferred);
        lock.lock();
    }
    issuing_ = false;
    return true;
}

bool DeviceQueue::reap_one(Lock &lock, std::chrono::nanoseconds patience, Deferred &deferred) {
    if (reaping_ || in_flight_.empty()) {
        return false;
    }
    Submission &submission = in_flight_.front(); // stays in place: others only append
    reaping_ = true;
    lock.unlock();

    Outcome outcome;
    try {
        const Section section(Section::command);
        outcome.elapsed = submission.fence->wait(patience);
        outcome.stalled = submission.fence->stalled();
        if (traced_ && outcome.elapsed) {
            const auto time = std::chrono::duration_cast<Clock::duration>(*outcome.elapsed);
            outcome.stamp.begin = submission.fence->began().value_or(Clock::now() - time);
            outcome.stamp.end = outcome.stamp.begin + time;
        }
    } catch (...) {
        outcome = Outcome::of_exception();
    }
    const bool over = outcome.elapsed || outcome.error;
    if (over) {
        if (!submission.timed) {
            outcome.elapsed.reset();
        }
        submission.fence.reset();
        if (submission.piece) {
            finish_slice(*submission.piece, outcome);
        }
        if (!submission.commands.empty()) {
            load_ -= submission.commands.size();
            listener_.ran(submission.commands, outcome, deferred);
        }
    }

    lock.lock();
    reaping_ = false;
    if (over) {
        in_flight_.pop_front();
    }
    return over;
}

bool DeviceQueue::trim_when_due(Lock &lock) {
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

void DeviceQueue::sleep(Lock &lock) {
    asleep_ = true;
    if (const auto limit = trim_at_; limit != never) {
        changed_.wait_until(lock, limit);
    } else {
        changed_.wait(lock);
    }
    asleep_ = false;
}

void DeviceQueue::work() {
    ask_for_short_slices();
    numa::run_near(numa::near_device(device_.info().pci_address, device_.info().name));
    const bool polled = device_.info().polled;
    Deferred deferred;
    Lock lock(mutex_);

    for (auto active = Clock::now(); !stopping_;) {
        const bool blocks = !polled && !may_issue() && !in_flight_.empty();
        // A stream of launches comes first. The scheduler's window bounds how long it goes on.
        streaming_ = !paced() && (streaming_ || (!queued_.empty() && queued_.front()->quiet));
        if (streaming_ && queued_.empty()) {
            lock.unlock();
            spin_until(stream_gap, [this] { return has_queued_.load(std::memory_order_relaxed); });
            lock.lock();
            streaming_ = !queued_.empty();
            continue;
        }
        if ((streaming_ && issue_some(lock, deferred, Caller::own_thread)) ||
            reap_one(lock, blocks ? blocking_wait : 0ns, deferred) ||
            issue_some(lock, deferred, Caller::own_thread)) {
            lock.unlock();
            listener_.run_deferred(deferred);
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
