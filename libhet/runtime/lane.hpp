// SPDX-License-Identifier: MIT
#pragma once

#include "runtime/op.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

namespace het::core {

/// Feeds one lane of a discrete device and collects its results, in order.
///
/// It has a thread, so that work goes on while the program does something else. But waking a thread
/// costs more than a small launch, so on a polled device the program's threads do what they can.
class Lane {
public:
    /// Called with no lock held.
    class Listener {
    public:
        virtual void issued(Op &op, std::shared_ptr<Fence> fence, Effects &effects) = 0;
        virtual void ran(Op &op, Outcome outcome, Effects &effects) = 0;
        virtual void carry_out(Effects &effects) = 0;

    protected:
        ~Listener() = default;
    };

    Lane(DiscreteDevice &device, Listener &listener);
    ~Lane() { stop(); }

    /// Ends the thread. No command may be left.
    void stop();

    void push(Op &op, Effects &effects);

    /// For a thread that waits: takes one step if there is one to take.
    bool help(Effects &effects);
    [[nodiscard]] bool busy() const { return load_.load(std::memory_order_relaxed) != 0; }

private:
    using Lock = std::unique_lock<std::mutex>;

    bool issue_one(Lock &lock, Effects &effects);
    bool reap_one(Lock &lock, std::chrono::nanoseconds patience, Effects &effects);
    void rouse();
    void work();

    DiscreteDevice &device_;
    Listener &listener_;
    std::atomic<std::size_t> load_{0};

    std::mutex mutex_; ///< protects all below
    std::condition_variable changed_;
    std::deque<Op *> queued_;
    std::deque<std::pair<Op *, std::shared_ptr<Fence>>> flying_;
    bool issuing_ = false;
    bool reaping_ = false;
    bool asleep_ = false; ///< with no time limit
    bool stopping_ = false;
    std::jthread thread_;
};

} // namespace het::core
