// SPDX-License-Identifier: MIT
#include "exec/device_queue.hpp"

#include "base/section.hpp"
#include "base/thread.hpp"
#include "base/urgency.hpp"

namespace het::core {
namespace {

/// On a device that isn't polled: how long a new command may wait behind a wait for an older one.
constexpr auto blocking_wait = std::chrono::milliseconds(1);

/// Another core has made the commands. Their cache misses overlap if they are all asked for at
/// once.
void prefetch(std::span<Command *const> commands) {
    for (const Command *command : commands) {
        prefetch_bytes(command, sizeof(Command));
    }
    for (const Command *command : commands) {
        prefetch_bytes(command->args.data(), command->args.size_bytes());
        prefetch_bytes(static_cast<const void *>(command->blocks.data()), 1);
        prefetch_bytes(&command->job->detail, 1);
    }
    for (const Command *command : commands) {
        prefetch_bytes(command->job->detail.get(), sizeof(JobDesc));
    }
}

/// Stands in for a time slice that couldn't be issued, so that its launch ends after the earlier
/// ones. It is made while the exception is being handled.
class Unissued final : public Fence {
public:
    std::optional<Seconds> wait(std::chrono::nanoseconds /*patience*/) override {
        std::rethrow_exception(error_);
    }

private:
    std::exception_ptr error_ = std::current_exception();
};

} // namespace

using namespace std::chrono_literals;

DeviceQueue::DeviceQueue(DiscreteDevice &device, Listener &listener, bool traced,
                         const LeaseGate *gate)
    : device_(device), listener_(listener), traced_(traced), leased_(gate),
      thread_(start_thread("het-queue", [this] { work(); })) {}

void DeviceQueue::stop() {
    {
        const Lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_ = {};
}

void DeviceQueue::wake_thread() {
    if ((polling_ && may_issue()) ||
        (asleep_ && ((!queued_.empty() && !issuing_) || !in_flight_.empty()))) {
        polling_ = asleep_ = false;
        changed_.notify_one();
    }
}

void DeviceQueue::trim_later() {
    const Lock lock(mutex_);
    if (std::exchange(trim_at_, Clock::now() + tuning::keep_freed_memory) == never && asleep_) {
        changed_.notify_one();
    }
}

void DeviceQueue::push(Command &command, Deferred &deferred) {
    const Lock lock(mutex_);
    // The thread of a stream is awake, and the first launch of each batch collects the results.
    if ((!streaming_ || queued_.size() % tuning::launches_per_fence == 0) &&
        std::ranges::count(deferred.to_wake, this) == 0) {
        deferred.to_wake.push_back(this);
    }
    ++load_;
    queued_.push_back(&command);
    queued_count_.store(queued_.size(), std::memory_order_relaxed);
}

/// On a polled device, streams of quiet launches go faster if the queue's thread issues them. On
/// another that thread is slow to wake, so a caller sends them once they are as many as the device
/// has. Batches then double in size, and the device doesn't run dry.
bool DeviceQueue::caller_should_issue() const {
    if (!device_.info().quick_to_issue || streaming_ || !may_issue() || !queued_.front()->quick()) {
        return false;
    }
    const std::size_t on_device = load_.load(std::memory_order_relaxed) - queued_.size();
    return !queued_.front()->quiet ||
           (!device_.info().polled &&
            queued_.size() >= std::min(on_device, tuning::launches_per_fence));
}

void DeviceQueue::wake(Deferred &deferred) {
    Lock lock(mutex_);
    while (caller_should_issue() && issue_some(lock, deferred, Caller::other)) {
    }
    // The thread of a stream has no time for its results.
    while (streaming_ && in_flight_.size() > 2 && poll(lock, deferred)) {
    }
    wake_thread();
}

/// For a thread other than the queue's.
bool DeviceQueue::poll(Lock &lock, Deferred &deferred) {
    const bool throttled = streaming_ && !queued_.empty();
    if (throttled && Clock::now() < next_poll_.load(std::memory_order_relaxed)) {
        return false;
    }
    // The newest submission has only just been issued.
    const bool found = (!throttled || in_flight_.size() > 1) && reap_one(lock, 0ns, deferred);
    if (throttled && !found) {
        next_poll_.store(Clock::now() + tuning::poll_pause_while_streaming,
                         std::memory_order_relaxed);
    }
    return found;
}

bool DeviceQueue::help(Deferred &deferred) {
    if (!busy() || Clock::now() < next_poll_.load(std::memory_order_relaxed)) {
        return false;
    }
    Lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) {
        return false;
    }
    if (!poll(lock, deferred) && (streaming_ || !issue_some(lock, deferred, Caller::other))) {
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
void DeviceQueue::fence_quiet(ShortList<Command *> &quiet, Deferred &deferred) {
    if (quiet.empty()) {
        return;
    }
    Submission submission{.commands = std::exchange(quiet, {}), .timed = false};
    try {
        const Section section(Section::command);
        submission.fence = device_.mark();
    } catch (...) {
        fail(submission.commands, deferred);
        return;
    }
    submit(std::move(submission), deferred);
}

void DeviceQueue::issue(Command &command, ShortList<Command *> &quiet, Deferred &deferred) {
    std::shared_ptr<Fence> fence;
    try {
        const Section section(Section::command);
        if (fence = command.issue(device_); !fence) {
            quiet.push_back(&command);
        }
    } catch (...) {
        fence_quiet(quiet, deferred);
        fail(std::array{&command}, deferred);
    }
    if (fence) {
        fence_quiet(quiet, deferred);
        submit({.commands = {&command}, .fence = std::move(fence), .stamped = command.stamped},
               deferred);
    }
}

/// One command or time slice, or a run of quiet launches.
bool DeviceQueue::issue_some(Lock &lock, Deferred &deferred, Caller caller) {
    const auto allowed = [&] {
        return caller == Caller::own_thread || !queued_.front()->needs_own_thread();
    };
    if (!may_issue() || !allowed()) {
        return false;
    }
    issuing_ = true;
    if (leased_.paced()) {
        issue_time_slice(lock, deferred);
        issuing_ = false;
        return true;
    }
    ShortList<Command *> taken;
    do {
        taken.push_back(queued_.front());
        queued_.pop_front();
    } while (taken.front()->quiet && taken.size() < tuning::launches_per_fence &&
             !queued_.empty() && queued_.front()->quiet && allowed());
    queued_count_.store(queued_.size(), std::memory_order_relaxed);
    lock.unlock();
    if (taken.size() > 1) {
        prefetch(taken);
    }
    ShortList<Command *> quiet;
    for (Command *command : taken) {
        issue(*command, quiet, deferred);
    }
    fence_quiet(quiet, deferred);
    lock.lock();
    issuing_ = false;
    return true;
}

/// Waits for more quiet launches, since a device takes many at once in far less time. It seldom
/// looks, which would slow the thread that pushes them.
void DeviceQueue::gather(Lock &lock) {
    const auto limit = Clock::now() + tuning::longest_gathering;
    std::size_t count = queued_.size();
    lock.unlock();
    for (std::size_t before = 0;
         count > before && count < tuning::launches_per_fence && Clock::now() < limit;) {
        spin_until(tuning::batch_gap, [] { return false; });
        before = std::exchange(count, queued_count_.load(std::memory_order_relaxed));
    }
    lock.lock();
}

void DeviceQueue::issue_time_slice(Lock &lock, Deferred &deferred) {
    Command &command = *queued_.front();
    const auto slice = leased_.next(command);
    command.quiet = false;
    lock.unlock();
    slice->pass = leased_.pass();
    Submission submission{.stamped = command.stamped, .slice = slice};
    try {
        const Section section(Section::command);
        if (slice->first && slice->last) {
            submission.fence = command.issue(device_);
        } else {
            slice->launch = slice->first ? command.bound = command.bind() : command.bound;
            slice->launch.slice = slice->part.slice;
            submission.fence = device_.launch(*command.program, slice->launch,
                                              slice->first ? command.after : After());
        }
        if (slice->last) {
            submission.commands = {&command};
            listener_.issued(submission.commands, submission.fence, deferred);
        }
    } catch (...) {
        submission.commands = {&command};
        submission.fence = std::make_shared<Unissued>();
    }
    lock.lock();
    if (!submission.commands.empty()) {
        leased_.end_launch();
        queued_.pop_front();
        queued_count_.store(queued_.size(), std::memory_order_relaxed);
    }
    in_flight_.push_back(std::move(submission));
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
        const bool stamped = traced_ || submission.stamped;
        if (stamped && outcome.elapsed) {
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
        if (submission.slice) {
            submission.slice->pass = {};
            const Lock again(mutex_);
            outcome = leased_.finish(*submission.slice, outcome);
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
        streaming_ = polled && !leased_.paced() &&
                     (streaming_ || (!queued_.empty() && queued_.front()->quiet));
        if (streaming_ && queued_.empty()) {
            lock.unlock();
            spin_until(tuning::stream_gap,
                       [this] { return queued_count_.load(std::memory_order_relaxed) != 0; });
            lock.lock();
            streaming_ = !queued_.empty();
            continue;
        }
        if (streaming_ && queued_.front()->quiet) {
            gather(lock);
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
        if (busy() || (polled && quiet < tuning::queue_linger)) {
            polling_ = true;
            changed_.wait_for(lock,
                              std::clamp<Clock::duration>(quiet / 16, tuning::shortest_poll_pause,
                                                          tuning::longest_poll_pause));
            polling_ = false;
        } else {
            sleep(lock);
            active = Clock::now();
        }
    }
}

} // namespace het::core
