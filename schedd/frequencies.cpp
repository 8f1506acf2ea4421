// SPDX-License-Identifier: MIT
#include "frequencies.hpp"

#include "base/sysfs.hpp"
#include "log.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace het::schedd {

namespace {

/// The limit of a policy that nobody has limited. Some drivers count boost frequencies only in
/// cpuinfo_max_freq, so the table comes first.
double highest_frequency(const std::filesystem::path &policy) {
    std::ifstream table(policy / "scaling_available_frequencies");
    double highest = 0;
    for (double each = 0; table >> each;) {
        highest = std::max(highest, each);
    }
    return highest > 0 ? highest
                       : core::read_value<double>(policy / "cpuinfo_max_freq").value_or(0);
}

} // namespace

Frequencies::Frequencies(const std::filesystem::path &root, std::filesystem::path backup)
    : policies_(root / "sys/devices/system/cpu/cpufreq"), backup_(std::move(backup)) {
    std::ifstream left(backup_);
    std::string policy;
    for (double limit = 0; left >> policy >> limit;) {
        found_[policy] = limit;
        pressure_ = 1;
    }
    set(0);
}

void Frequencies::take_unlimited() {
    for (const auto &policy : core::entries_of(policies_)) {
        const std::string name = policy.filename();
        if (found_.contains(name)) {
            continue;
        }
        const auto limit = core::read_value<double>(policy / "scaling_max_freq");
        if (!limit || *limit < highest_frequency(policy)) {
            continue;
        }
        if (std::ofstream(backup_, std::ios::app)
            << fmt::format("{} {:.0f}\n", name, *limit) << std::flush) {
            write_limit(name, found_[name] = *limit);
        } else if (!std::exchange(warned_, true)) {
            log(Level::warning,
                fmt::format("leaving the CPU frequencies alone: can't write {}", backup_.native()));
        }
    }
}

void Frequencies::write_limit(const std::string &name, double highest) const {
    const auto policy = policies_ / name;
    const double lowest = core::read_value<double>(policy / "cpuinfo_min_freq").value_or(highest);
    const auto limit = policy / "scaling_max_freq";
    if (!(std::ofstream(limit) << fmt::format("{:.0f}\n", std::lerp(highest, lowest, pressure_ / 2))
                               << std::flush)) {
        log(Level::warning, fmt::format("can't write {}", limit.native()));
    }
}

void Frequencies::set(double pressure) {
    const bool changed = std::exchange(pressure_, pressure) != pressure;
    if (changed) {
        for (const auto &[name, highest] : found_) {
            write_limit(name, highest);
        }
    }
    if (const auto now = std::chrono::steady_clock::now();
        pressure > 0 && (changed || now >= next_look_)) {
        next_look_ = now + std::chrono::seconds(2);
        take_unlimited();
    }
    if (changed && pressure == 0) {
        found_.clear();
        std::error_code ignored;
        std::filesystem::remove(backup_, ignored);
    }
}

} // namespace het::schedd
