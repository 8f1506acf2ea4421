// SPDX-License-Identifier: MIT
#include "engines/cpu/pools.hpp"

#include <algorithm>

namespace het::core::cpu {

Pools::Pools(std::span<const Cluster> clusters) {
    for (const Cluster &cluster : clusters) {
        pools_.emplace_back(cluster.threads,
                            clusters.size() > 1 ? cluster.cpus : std::vector<unsigned>{});
    }
}

Pool &Pools::own() {
    const auto found = std::ranges::find_if(pools_, &Pool::caller_has_slot);
    return found != pools_.end() ? *found : pools_.front();
}

void Pools::start() { std::ranges::for_each(pools_, &Pool::start); }

void Pools::stop() { std::ranges::for_each(pools_, &Pool::stop); }

bool Pools::help() { return std::ranges::any_of(pools_, &Pool::help); }

void Pools::alone(const std::function<void()> &body) {
    // Another caller may hold the first pool, and wait for this one's slot in a later one.
    const Pool::ReleasedSlot released(own());
    park_from(0, body);
}

void Pools::park_from(std::size_t first, const std::function<void()> &body) {
    if (first == pools_.size()) {
        body();
    } else {
        pools_[first].alone([&] { park_from(first + 1, body); });
    }
}

} // namespace het::core::cpu
