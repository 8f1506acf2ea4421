// SPDX-License-Identifier: MIT
#include "memory/tiers/tiers.hpp"

#include "base/thread.hpp"
#include "memory/tiers/balancer.hpp"

#include <utility>

namespace het::core::tiers {

std::shared_ptr<HostPages> Tiers::adopt(std::shared_ptr<void> mapping, std::span<std::byte> range,
                                        bool movable) {
    if (nodes_.fast(numa::anywhere).empty()) {
        return nullptr;
    }
    auto pages = std::make_shared<HostPages>(nodes_, std::move(mapping), range, numa::here());
    // Nothing would bring back what went to the slower tier unwatched.
    pages->set_warm(true);
    if (movable && has_slower_tier()) {
        numa::keep_apart(range);
        const std::scoped_lock lock(mutex_);
        try {
            if (!thread_.joinable()) {
                thread_ = start_thread("het-tiers", [this] { work(); });
            }
        } catch (const std::system_error &) {
            return pages; // at the limit of threads, a buffer is still of use
        }
        new_.push_back(pages);
        pages->set_warm(false);
        adopted_.notify_one();
    }
    return pages;
}

void Tiers::work() {
    const std::stop_token stop = stop_.get_token();
    Balancer balancer(nodes_);
    while (!stop.stop_requested()) {
        std::unique_lock lock(mutex_);
        adopted_.wait(lock, stop, [&] { return !balancer.idle() || !new_.empty(); });
        adopted_.wait_for(lock, stop, round_, [] { return false; });
        const auto arrivals = std::exchange(new_, {});
        lock.unlock();
        try {
            for (const auto &pages : arrivals) {
                balancer.watch(pages);
            }
            balancer.run_round(stop);
        } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): the next round retries
        }
    }
}

} // namespace het::core::tiers
