// SPDX-License-Identifier: MIT
#include "engines/cpu/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

namespace het::core::cpu {
namespace {

namespace fs = std::filesystem;

/// "max" and -1 mean no limit.
std::optional<double> quota_in(const fs::path &folder) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

} // namespace

std::optional<double> cgroup_quota(const fs::path &root) {
    std::optional<double> tightest;
    const auto consider = [&](const fs::path &folder) {
        if (const auto quota = quota_in(folder)) {
            tightest = std::min(tightest.value_or(*quota), *quota);
        }
    };
    std::ifstream lines(root / "proc/self/cgroup");
    for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                            std::getline(lines, controllers, ':') &&
                                            std::getline(lines, path);) {
        if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
            continue;
        }
        auto folder = root / "sys/fs/cgroup" / controllers;
        consider(folder);
        for (const auto &step : fs::path(path).relative_path()) {
            consider(folder /= step);
        }
    }
    return tightest;
}

unsigned usable_cores() {
    std::array<cpu_set_t, 8> mask{}; // room for the kernel's largest NR_CPUS
    sched_getaffinity(0, sizeof mask, mask.data());
    const double cores = CPU_COUNT_S(sizeof mask, mask.data());
    return static_cast<unsigned>(
        std::max(1.0, std::min(cores, std::ceil(cgroup_quota().value_or(cores)))));
}

} // namespace het::core::cpu
