// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/cluster.hpp"
#include "engines/cpu/pool.hpp"

namespace het::core::cpu {

/// A pool for each cluster. If there are several, each is bound to its cores.
class Pools {
public:
    explicit Pools(std::span<const Cluster> clusters);

    Pool &operator[](std::size_t cluster) { return pools_[cluster]; }
    /// The one whose task the calling thread is running, or else the first.
    Pool &own();

    void start();
    void stop();

    /// As Pool::help(), in any of them.
    bool help();
    /// From a task: runs `body` while no other task runs in any pool.
    void alone(const std::function<void()> &body);

private:
    void park_from(std::size_t first, const std::function<void()> &body);

    std::deque<Pool> pools_;
};

} // namespace het::core::cpu
