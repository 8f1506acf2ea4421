// SPDX-License-Identifier: MIT
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace het::icd {

/// Runs event callbacks. They get a thread of their own because the program may hold a lock of its
/// own, which a callback needs, when it calls OpenCL.
///
/// Except for wake(), its functions need the platform's mutex, and it holds that for its calls.
class CallbackThread {
public:
    /// It calls `poll` each time that it is woken.
    explicit CallbackThread(std::function<void()> poll) : poll_(std::move(poll)) {}

    void start();
    void add(std::function<void()> call);
    void wake();

    /// Waits briefly for the calls that have been added. Programs expect a finished command's
    /// callback to have run, but that callback may be waiting for the program.
    void catch_up();

private:
    [[noreturn]] void run();

    std::function<void()> poll_;
    std::thread::id thread_;
    std::deque<std::function<void()>> calls_;
    std::uint64_t added_ = 0, finished_ = 0;
    std::condition_variable_any progress_;

    std::mutex wake_mutex_; ///< guards woken_
    std::condition_variable wakes_;
    bool woken_ = false;
};

} // namespace het::icd
