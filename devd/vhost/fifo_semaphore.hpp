// SPDX-License-Identifier: MIT
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace het::devd::vhost {

/// Lets `count` threads hold it at once, in the order in which they asked. It is for
/// std::unique_lock.
class FifoSemaphore {
public:
    explicit FifoSemaphore(std::uint64_t count) : admitted_(count) {}

    void lock() {
        std::unique_lock guard(mutex_);
        const std::uint64_t ticket = tickets_++;
        released_.wait(guard, [&] { return ticket < admitted_; });
    }

    void unlock() {
        const std::scoped_lock guard(mutex_);
        ++admitted_;
        released_.notify_all();
    }

private:
    std::mutex mutex_; ///< protects the two counts
    std::condition_variable released_;
    std::uint64_t tickets_ = 0;
    std::uint64_t admitted_;
};

} // namespace het::devd::vhost
