// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace het::core::cpu {

/// Cores of one capacity, which are one device.
struct Cluster {
    std::vector<unsigned> cpus; ///< by the kernel's numbers, rising
    unsigned threads = 1;
    unsigned capacity = 1024; ///< of one core, where the machine's fastest has 1024
};

/// The caches and the NUMA node of some cores.
struct Surroundings {
    std::array<std::uint64_t, 3> cache_bytes{}; ///< that the first of them sees, by level
    int numa_node = -1;                         ///< unless all share one
};

} // namespace het::core::cpu

// From the plug-in het-hwloc, which keeps hwloc out of programs that need none of this.
extern "C" {
/// Sorts `cpus` by capacity, the fastest cluster first, with a thread for each.
[[gnu::visibility("default")]] void
het_hwloc_clusters(std::span<const unsigned> cpus, std::vector<het::core::cpu::Cluster> &clusters);
[[gnu::visibility("default")]] void
het_hwloc_surroundings(std::span<const unsigned> cpus, het::core::cpu::Surroundings &surroundings);
}
