// SPDX-License-Identifier: MIT
#include "host_hazards.hpp"

#include <algorithm>

namespace het::icd {
namespace {

/// Each access is compared with all entries, so their number is bounded.
constexpr std::size_t max_entries = 64;

} // namespace

std::vector<Job> HostHazards::conflicts_of(HostAccess &access) {
    std::erase_if(entries_, [](const Entry &entry) { return is_done(entry.job); });
    if (entries_.size() >= max_entries) {
        // The new entry covers the oldest, and so replaces it.
        const HostAccess &oldest = entries_.front().access;
        access = {std::min(access.begin, oldest.begin), std::max(access.end, oldest.end), true};
    }
    std::vector<Job> jobs;
    for (const auto &[earlier, job] : entries_) {
        if ((access.writes || earlier.writes) && access.begin < earlier.end &&
            earlier.begin < access.end) {
            jobs.push_back(job);
        }
    }
    return jobs;
}

void HostHazards::add(const HostAccess &access, Job job) {
    std::erase_if(entries_, [&](const Entry &entry) {
        return access.writes && access.begin <= entry.access.begin &&
               entry.access.end <= access.end;
    });
    entries_.push_back({access, std::move(job)});
}

} // namespace het::icd
