// SPDX-License-Identifier: MIT
#include "runtime/chores.hpp"

#include "base/thread.hpp"

#include <utility>

namespace het::core {

void Chores::start() {
    const std::scoped_lock lock(mutex_);
    if (!stopping_ && !thread_.joinable()) {
        thread_ = start_thread("het-setup", [this] { work(); });
    }
}

void Chores::post(std::function<void()> chore) {
    start();
    const std::scoped_lock lock(mutex_);
    if (!stopping_) {
        queue_.push_back(std::move(chore));
        changed_.notify_one();
    }
}

void Chores::post(std::function<void()> chore, Chores &fallback) {
    try {
        if (!delegates_) {
            start();
        }
    } catch (const std::system_error &) {
        delegates_ = true;
    }
    (delegates_ ? fallback : *this).post(std::move(chore));
}

void Chores::stop() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_ = {};
}

void Chores::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
        if (stopping_) {
            return;
        }
        auto chore = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        std::exchange(chore, nullptr)();
        lock.lock();
    }
}

} // namespace het::core
