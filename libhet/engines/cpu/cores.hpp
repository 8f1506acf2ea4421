// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <optional>

namespace het::core::cpu {

/// The tightest CPU quota, in cores, of this process's cgroup and its ancestors (v1 or v2).
/// `root` is where /proc and /sys are.
std::optional<double> cgroup_quota(const std::filesystem::path &root = "/");

/// What the affinity mask and the quota allow, at least 1.
unsigned usable_cores();

} // namespace het::core::cpu
