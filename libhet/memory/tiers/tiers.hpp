// SPDX-License-Identifier: MIT
#pragma once

#include "memory/tiers/host_pages.hpp"

#include <chrono>
#include <condition_variable>
#include <thread>

namespace het::core::tiers {

/// Places the host's copies of a context's buffers. Where there is a slower tier, the first one
/// starts a thread that moves them. Any thread may call it.
class Tiers {
public:
    explicit Tiers(Nodes &nodes = real_nodes(),
                   std::chrono::milliseconds round = std::chrono::milliseconds(100))
        : nodes_(nodes), round_(round) {}
    ~Tiers() { stop_.request_stop(); }

    /// `mapping` owns `range`. Null if there is no choice of node, or it isn't het's to make.
    /// `movable` is false for pages that will be pinned: they are only placed.
    std::shared_ptr<HostPages> adopt(std::shared_ptr<void> mapping, std::span<std::byte> range,
                                     bool movable);
    [[nodiscard]] bool has_slower_tier() const { return !nodes_.slow(numa::anywhere).empty(); }

private:
    void work();

    Nodes &nodes_;
    std::chrono::milliseconds round_;
    std::stop_source stop_;
    std::mutex mutex_; ///< protects all below
    std::condition_variable_any adopted_;
    std::vector<std::weak_ptr<HostPages>> new_;
    std::jthread thread_;
};

} // namespace het::core::tiers
