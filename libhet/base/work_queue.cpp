// SPDX-License-Identifier: MIT
#include "base/work_queue.hpp"

#include "base/thread.hpp"

#include <utility>

namespace het::core {

void WorkQueue::start() {
    const std::scoped_lock lock(mutex_);
    if (!stopping_ && !thread_.joinable()) {
        thread_ = start_thread("het-setup", [this] { work(); });
    }
}

void WorkQueue::post(std::function<void()> task) {
    start();
    const std::scoped_lock lock(mutex_);
    if (!stopping_) {
        queue_.push_back(std::move(task));
        changed_.notify_one();
    }
}

void WorkQueue::post(std::function<void()> task, WorkQueue &fallback) {
    try {
        if (!delegates_) {
            start();
        }
    } catch (const std::system_error &) {
        delegates_ = true;
    }
    (delegates_ ? fallback : *this).post(std::move(task));
}

void WorkQueue::stop() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_ = {};
}

void WorkQueue::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
        if (stopping_) {
            return;
        }
        auto task = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        std::exchange(task, nullptr)();
        lock.lock();
    }
}

} // namespace het::core
