// SPDX-License-Identifier: MIT
#pragma once

#include "exec/command.hpp"
#include "sharing/lease_gate.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

namespace het::core {

/// Feeds one queue of a discrete device and collects its results, in order.
///
/// It has a thread, so that work goes on while the program does something else. But waking a thread
/// costs more than a small launch, so on a polled device the program's threads do what they can.
class DeviceQueue {
public:
    /// Called with no lock held. Several commands at once are quiet launches behind one fence.
    class Listener {
    public:
        virtual void issued(std::span<Command *const> commands, const std::shared_ptr<Fence> &fence,
                            Deferred &deferred) = 0;
        virtual void ran(std::span<Command *const> commands, const Outcome &outcome,
                         Deferred &deferred) = 0;
        virtual void run_deferred(Deferred &deferred) = 0;

    protected:
        ~Listener() = default;
    };

    /// With `traced`, outcomes have their stamps. The queue of launches has a `gate`.
    DeviceQueue(DiscreteDevice &device, Listener &listener, bool traced, const LeaseGate *gate);
    ~DeviceQueue() { stop(); }

    /// Ends the thread. No command may be left.
    void stop();

    /// Under the runtime's lock, which gives commands their order. wake() must follow.
    void push(Command &command);
    /// Issues what is quick to issue, and leaves the rest to the thread.
    void wake(Deferred &deferred);

    /// For a thread that waits: takes one step if there is one to take.
    bool help(Deferred &deferred);
    /// Has the device give back its freed memory, unless more is freed soon. Any thread may call
    /// it.
    void trim_later();

    [[nodiscard]] bool busy() const { return load_.load(std::memory_order_relaxed) != 0; }

private:
    using Lock = std::unique_lock<Mutex>;

    struct Cut;
    struct Piece;

    struct Submission {
        ShortList<Command *> commands; ///< none for a piece that isn't its launch's last
        std::shared_ptr<Fence> fence;
        bool timed = true;
        std::shared_ptr<Piece> piece;
    };

    [[nodiscard]] bool paced() const { return gate_ != nullptr && (cut_ || gate_->paced()); }
    [[nodiscard]] bool may_issue() const {
        return !queued_.empty() && !issuing_ && (!paced() || has_room_for_piece());
    }
    enum class Caller : std::uint8_t { own_thread, other };

    bool issue_some(Lock &lock, Deferred &deferred, Caller caller);
    void close(ShortList<Command *> &quiet, Deferred &deferred);
    void submit(Submission submission, Deferred &deferred);
    void fail(std::span<Command *const> commands, Deferred &deferred);
    bool reap_one(Lock &lock, std::chrono::nanoseconds patience, Deferred &deferred);
    bool look(Lock &lock, Deferred &deferred);
    void wake_thread();
    bool trim_when_due(Lock &lock);
    void sleep(Lock &lock);
    void work();

    // In lane_pieces.cpp.
    [[nodiscard]] bool has_room_for_piece() const;
    void issue_piece(Lock &lock, Deferred &deferred);
    /// Without the lock. It makes `outcome` that of the launch so far.
    void finish_slice(Piece &piece, Outcome &outcome);

    DiscreteDevice &device_;
    Listener &listener_;
    bool traced_;
    const LeaseGate *gate_;
    std::atomic<std::size_t> load_{0};
    std::atomic<bool> has_queued_{false};
    /// Looking at a fence holds up the launches of another thread, so it is rare while they go on.
    std::atomic<Clock::time_point> next_look_;

    Mutex mutex_; ///< protects all below
    std::condition_variable_any changed_;
    std::deque<Command *> queued_;
    std::deque<Submission> in_flight_;
    std::shared_ptr<Cut> cut_; ///< of the front of the queue, once a piece of it has been issued
    unsigned pieces_ = 0;      ///< in flight, and their predicted time
    Seconds pieces_time_{};
    Clock::time_point trim_at_ = never;
    bool issuing_ = false;
    bool reaping_ = false;
    bool streaming_ = false; ///< the thread is issuing quiet launches, and others leave that to it
    bool napping_ = false;
    bool asleep_ = false; ///< until it is woken, or has memory to give back
    bool stopping_ = false;
    std::jthread thread_;
};

} // namespace het::core
