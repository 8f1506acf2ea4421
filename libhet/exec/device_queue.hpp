// SPDX-License-Identifier: MIT
#pragma once

#include "exec/executor.hpp"
#include "exec/leased_launches.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

namespace het::core {

/// Feeds one queue of a discrete device and collects its results, in order.
///
/// It has a thread, so that work goes on while the program does something else. But waking a thread
/// costs more than a small launch, so the program's threads do what is quick on the device.
class DeviceQueue final : public Executor {
public:
    /// With `traced`, outcomes have their stamps. The queue of launches has a `gate`.
    DeviceQueue(DiscreteDevice &device, Listener &listener, bool traced, const LeaseGate *gate);
    ~DeviceQueue() override { stop(); }

    /// Ends the thread. No command may be left.
    void stop();

    void push(Command &command, Deferred &deferred) override;
    /// Issues what is quick to issue, and leaves the rest to the thread.
    void wake(Deferred &deferred) override;

    /// For a thread that waits: takes one step if there is one to take.
    bool help(Deferred &deferred);
    /// Has the device give back its freed memory, unless more is freed soon. Any thread may call
    /// it.
    void trim_later();

    [[nodiscard]] bool busy() const { return load_.load(std::memory_order_relaxed) != 0; }

private:
    using Lock = std::unique_lock<Mutex>;

    struct Submission {
        ShortList<Command *> commands; ///< none for a time slice that isn't its launch's last
        std::shared_ptr<Fence> fence;
        bool timed = true;
        bool stamped = false;
        std::shared_ptr<LeasedLaunches::TimeSlice> slice;
    };

    [[nodiscard]] bool may_issue() const {
        return !queued_.empty() && !issuing_ && (!leased_.paced() || leased_.has_room());
    }
    [[nodiscard]] bool caller_should_issue() const;
    enum class Caller : std::uint8_t { own_thread, other };

    bool issue_some(Lock &lock, Deferred &deferred, Caller caller);
    void issue(Command &command, ShortList<Command *> &quiet, Deferred &deferred);
    void gather(Lock &lock);
    void fence_quiet(ShortList<Command *> &quiet, Deferred &deferred);
    void submit(Submission submission, Deferred &deferred);
    void fail(std::span<Command *const> commands, Deferred &deferred);
    bool reap_one(Lock &lock, std::chrono::nanoseconds patience, Deferred &deferred);
    bool poll(Lock &lock, Deferred &deferred);
    void wake_thread();
    bool trim_when_due(Lock &lock);
    void sleep(Lock &lock);
    void work();
    void issue_time_slice(Lock &lock, Deferred &deferred);

    DiscreteDevice &device_;
    Listener &listener_;
    bool traced_;
    std::atomic<std::size_t> load_{0};
    std::atomic<std::size_t> queued_count_{0};
    /// Looking at a fence holds up the launches of another thread, so it is rare while they go on.
    std::atomic<Clock::time_point> next_poll_;

    Mutex mutex_; ///< protects all below
    std::condition_variable_any changed_;
    std::deque<Command *> queued_;
    std::deque<Submission> in_flight_;
    LeasedLaunches leased_;
    Clock::time_point trim_at_ = never;
    bool issuing_ = false;
    bool reaping_ = false;
    bool streaming_ = false; ///< the thread is issuing quiet launches, and others leave that to it
    bool polling_ = false;   ///< the thread pauses between polls of the device
    bool asleep_ = false;    ///< until it is woken, or has memory to give back
    bool stopping_ = false;
    std::jthread thread_;
};

} // namespace het::core
