// SPDX-License-Identifier: MIT
#include "observe/trace/arrows.hpp"

#include <algorithm>
#include <span>
#include <tuple>

namespace het::core::trace {
namespace {

using Slices = std::span<const Slice *const>;

/// Where a job's arrows arrive and leave: at its launches or, if it has none, at its copies.
struct Ends {
    std::uint64_t job;
    const Slice *first, *last;
};

/// `sorted` has each job's slices together, the launches first.
std::vector<Ends> ends_of(Slices sorted) {
    std::vector<Ends> jobs;
    for (const Slice *slice : sorted) {
        if (jobs.empty() || jobs.back().job != slice->command->job) {
            jobs.push_back({slice->command->job, slice, slice});
        }
        Ends &ends = jobs.back();
        if (slice->command->copies() == ends.first->command->copies()) {
            ends.first = slice->begin < ends.first->begin ? slice : ends.first;
            ends.last = slice->end > ends.last->end ? slice : ends.last;
        }
    }
    return jobs;
}

const Ends *find(std::span<const Ends> jobs, std::uint64_t job) {
    const auto found = std::ranges::lower_bound(jobs, job, {}, &Ends::job);
    return found != jobs.end() && found->job == job ? &*found : nullptr;
}

auto group_of(const Slice *slice) {
    return std::tuple(slice->command->job, slice->command->copies(), slice->command->device);
}

/// A copy doesn't say which of a job's launches it serves, so that goes by time. `launches` are the
/// job's on the copy's device, and `first` is its first anywhere.
Arrow arrow_of(const Slice &copy, bool downloads, Slices launches, const Slice *first) {
    if (downloads && !copy.command->evicts) {
        const auto after = std::ranges::upper_bound(launches, copy.begin, {}, &Slice::end);
        if (after != launches.begin()) {
            return {after[-1], &copy, false};
        }
        if (!launches.empty()) {
            return {launches.front(), &copy, false};
        }
    }
    if (launches.empty()) {
        return {&copy, first, false};
    }
    const auto next = std::ranges::lower_bound(launches, copy.end, {}, &Slice::begin);
    return {&copy, next != launches.end() ? *next : launches.back(), false};
}

} // namespace

std::vector<Arrow> find_arrows(const Log &log, const Layout &layout) {
    std::vector<const Slice *> sorted(layout.slices.size());
    std::ranges::transform(layout.slices, sorted.begin(), [](const Slice &one) { return &one; });
    std::ranges::sort(sorted, {},
                      [](const Slice *slice) { return std::pair(group_of(slice), slice->begin); });
    const auto jobs = ends_of(sorted);

    std::vector<Arrow> arrows;
    for (const auto &[earlier, later] : log.dependencies) {
        const Ends *from = find(jobs, earlier);
        const Ends *to = find(jobs, later);
        if (from != nullptr && to != nullptr && from != to) {
            arrows.push_back({from->last, to->first, true});
        }
    }
    for (const Slice &slice : layout.slices) {
        const Log::Command &command = *slice.command;
        const Ends *ends = command.copies() ? find(jobs, command.job) : nullptr;
        if (ends != nullptr && !ends->first->command->copies()) {
            const auto launches = std::ranges::equal_range(
                sorted, std::tuple(command.job, false, command.device), {}, group_of);
            arrows.push_back(
                arrow_of(slice, log.texts[command.queue] == "download", launches, ends->first));
        }
    }
    std::erase_if(arrows, [](const Arrow &arrow) { return arrow.tail() >= arrow.head(); });
    const auto both_ends = [](const Arrow &arrow) { return std::pair(arrow.from, arrow.to); };
    std::ranges::sort(arrows, {}, both_ends);
    arrows.erase(std::ranges::unique(arrows, {}, both_ends).begin(), arrows.end());
    return arrows;
}

} // namespace het::core::trace
