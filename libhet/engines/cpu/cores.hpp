// SPDX-License-Identifier: MIT
#pragma once

#include "base/affinity.hpp"
#include "engines/cpu/cluster.hpp"

#include <filesystem>
#include <optional>

namespace het::core::cpu {

/// The tightest CPU quota, in cores, of this process's cgroup and its ancestors (v1 or v2).
/// `root` is where /proc and /sys are.
std::optional<double> cgroup_quota(const std::filesystem::path &root = "/");

/// What the affinity mask and the quota allow, at least 1.
unsigned usable_cores();

/// Keeps the calling thread, number `index` of `threads` that share its mask, on one NUMA node.
void spread_thread(unsigned index, unsigned threads);

/// Whether `cpus` may be of several kinds. It takes microseconds where hwloc takes milliseconds.
bool may_be_heterogeneous(std::span<const unsigned> cpus, const std::filesystem::path &root = "/");

/// Distributes `threads`, fastest cores first, and drops the clusters that get none. Threads beyond
/// the number of cores go to the first cluster.
std::vector<Cluster> share_threads(std::vector<Cluster> clusters, unsigned threads);

} // namespace het::core::cpu
