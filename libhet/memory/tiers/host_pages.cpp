// SPDX-License-Identifier: MIT
#include "memory/tiers/host_pages.hpp"

#include <utility>

namespace het::core::tiers {

void HostPages::apply_preference() {
    auto wanted = slow_ ? nodes_.slow(home()) : std::vector<Node>();
    if (wanted.empty() && near_device_) {
        wanted = nodes_.fast(home());
    }
    nodes_.prefer(range_, wanted.empty() ? numa::anywhere : wanted.front());
}

void HostPages::used_by_device(Node node) {
    const std::scoped_lock lock(mutex_);
    if (node != numa::anywhere && !std::exchange(near_device_, true)) {
        home_.store(node, std::memory_order_relaxed);
        apply_preference();
    }
}

void HostPages::before_download(bool evicts) {
    if (!evicts) {
        note_cpu_use();
        prefer_slow(false);
    } else if (!warm_.load(std::memory_order_relaxed) && !cpu_wants()) {
        prefer_slow(true);
    }
}

unsigned HostPages::take_unsaved() {
    return news_.exchange(jobs_.load(std::memory_order_relaxed) != 0 ? cpu_used : 0,
                          std::memory_order_relaxed);
}

bool HostPages::prefer_slow(bool slow) {
    const std::scoped_lock lock(mutex_);
    const bool before = std::exchange(slow_, slow);
    if (before != slow) {
        apply_preference();
    }
    return before;
}

} // namespace het::core::tiers
