// SPDX-License-Identifier: MIT
#include "engines/cpu/cores.hpp"

#include "base/numa.hpp"
#include "base/sysfs.hpp"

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
    const auto cores = static_cast<double>(allowed_cpus().size());
    return static_cast<unsigned>(
        std::max(1.0, std::min(cores, std::ceil(cgroup_quota().value_or(cores)))));
}

void spread_thread(unsigned index, unsigned threads) {
    if (const numa::Map &nodes = numa::machine(); !nodes.empty()) {
        numa::run_near(nodes.share_out(allowed_cpus(), index, threads));
    }
}

bool may_be_heterogeneous(std::span<const unsigned> cpus, const fs::path &root) {
    // Intel's small cores have performance counters of their own.
    if (std::error_code ignored; fs::exists(root / "sys/devices/cpu_atom", ignored)) {
        return true;
    }
    const auto capacity = [&](unsigned cpu) {
        return read_value<unsigned>(root / "sys/devices/system/cpu" /
                                    ("cpu" + std::to_string(cpu)) / "cpu_capacity");
    };
    const auto first = cpus.empty() ? std::nullopt : capacity(cpus.front());
    return first && std::ranges::any_of(cpus, [&](unsigned cpu) { return capacity(cpu) != first; });
}

std::vector<Cluster> share_threads(std::vector<Cluster> clusters, unsigned threads) {
    for (Cluster &cluster : clusters) {
        cluster.threads = std::min(static_cast<unsigned>(cluster.cpus.size()), threads);
        threads -= cluster.threads;
    }
    clusters.front().threads += threads;
    std::erase_if(clusters, [](const Cluster &cluster) { return cluster.threads == 0; });
    return clusters;
}

} // namespace het::core::cpu
