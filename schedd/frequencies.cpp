// SPDX-License-Identifier: MIT
#include "frequencies.hpp"

#include "base/sysfs.hpp"
#include "log.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace het::schedd {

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

bool Frequencies::note_limits() {
    std::ofstream backup(backup_);
    for (const auto &policy : core::entries_of(policies_)) {
        if (const auto limit = core::read_value<double>(policy / "scaling_max_freq")) {
            found_[policy.filename()] = *limit;
            backup << fmt::format("{} {:.0f}\n", policy.filename().native(), *limit);
        }
    }
    return static_cast<bool>(backup.flush());
}

void Frequencies::set(double pressure) {
    if (std::exchange(pressure_, pressure) == pressure) {
        return;
    }
    if (found_.empty() && pressure > 0 && !note_limits()) {
        log(Level::warning,
            fmt::format("leaving the CPU frequencies alone: can't write {}", backup_.native()));
        found_.clear();
    }
    for (const auto &[name, found] : found_) {
        const auto policy = policies_ / name;
        const double lowest = core::read_value<double>(policy / "cpuinfo_min_freq").value_or(found);
        const auto limit = policy / "scaling_max_freq";
        if (!(std::ofstream(limit)
              << fmt::format("{:.0f}\n", std::lerp(found, lowest, pressure / 2)) << std::flush)) {
            log(Level::warning, fmt::format("can't write {}", limit.native()));
        }
    }
    if (pressure == 0) {
        found_.clear();
        std::error_code ignored;
        std::filesystem::remove(backup_, ignored);
    }
}

} // namespace het::schedd
