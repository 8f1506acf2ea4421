// SPDX-License-Identifier: MIT
#include "runtime/queue.hpp"

#include <tuple>
#include <utility>

namespace het::core {
namespace {

bool more_urgent(const std::shared_ptr<Job> &a, const std::shared_ptr<Job> &b) {
    const auto due = [](const Job &job) { return job.due.value_or(Clock::time_point::max()); };
    return std::tuple(due(*a), b->path, a->serial) < std::tuple(due(*b), a->path, b->serial);
}

Seconds own_time(const Job &job) {
    return Seconds(job.host_access ? 0 : job.record->seconds_per_size * job.request->work.size());
}

} // namespace

void Queue::push(const std::shared_ptr<Job> &job) {
    jobs_.insert(std::ranges::upper_bound(jobs_, job, more_urgent), job);
}

void Queue::refresh(std::uint64_t submitted) {
    if (jobs_.size() < 2 || submitted < next_refresh_) {
        return;
    }
    ++walk_;
    std::vector<Job *> found;
    found.reserve(jobs_.size());
    for (const auto &job : jobs_) {
        found.push_back(job.get());
    }
    for (std::size_t next = 0; next < found.size(); ++next) {
        for (const auto &edge : found[next]->successors) {
            if (std::exchange(edge.job->walk, walk_) != walk_) {
                found.push_back(edge.job.get());
            }
        }
    }
    // A job's successors were all submitted after it.
    std::ranges::sort(found, std::greater(), &Job::serial);
    for (Job *job : found) {
        Seconds longest{};
        for (const auto &edge : job->successors) {
            longest = std::max(longest, edge.job->path);
        }
        job->path = longest + own_time(*job);
    }
    std::ranges::sort(jobs_, more_urgent);
    next_refresh_ = submitted + 1 + (found.size() / 4);
}

} // namespace het::core
