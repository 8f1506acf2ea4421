// SPDX-License-Identifier: MIT
#pragma once

#include "exec/device_queue.hpp"
#include "exec/dispatcher.hpp"

#include <array>
#include <atomic>
#include <memory>
#include <span>

namespace het::core {

/// Owns the queues of a context's open discrete devices. Any thread may call it, without the lock.
class DeviceQueues {
public:
    DeviceQueues(Dispatcher &dispatcher, CommandGraph &commands, bool traced)
        : dispatcher_(dispatcher), commands_(commands), traced_(traced) {}

    /// Starts a device's three.
    void start(DeviceBackend &backend) HET_UNLOCKED;
    void stop();
    /// Launches that were held may now go on, and jobs that wait for a device that is now held may
    /// do better on another.
    void on_leases_changed() HET_UNLOCKED;
    /// For a thread that waits: takes one step on a polled device, if there is one to take.
    bool help() HET_UNLOCKED;
    [[nodiscard]] bool any_polled_busy() const;

private:
    struct Entry {
        std::unique_ptr<DeviceQueue> queue;
        bool polled = false;
    };

    [[nodiscard]] std::span<const Entry> entries() const {
        return std::span(entries_).first(count_);
    }

    Dispatcher &dispatcher_;
    CommandGraph &commands_ HET_GUARDED;
    bool traced_;
    /// An entry is written under the lock, before the count is raised.
    std::array<Entry, std::size_t{3} * max_memories> entries_;
    std::atomic<std::size_t> count_{0};
};

} // namespace het::core
