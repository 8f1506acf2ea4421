// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace het::core {

/// Slow work that is done in the background, one task after another. The thread starts on demand.
class WorkQueue {
public:
    WorkQueue() = default;
    ~WorkQueue() { stop(); }

    /// Starts the thread now. At the limit of threads, this and post() throw std::system_error.
    void start();

    /// `task` must not throw.
    void post(std::function<void()> task);

    /// If no thread can be started, this and all later tasks go to `fallback`, which has one.
    void post(std::function<void()> task, WorkQueue &fallback);
    /// Lets the current task end, and drops all others for good.
    void stop();

private:
    void work();

    std::mutex mutex_; ///< protects all below
    std::condition_variable changed_;
    std::deque<std::function<void()>> queue_;
    bool stopping_ = false;
    std::atomic<bool> delegates_{false};
    std::jthread thread_;
};

} // namespace het::core
