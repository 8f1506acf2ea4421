// SPDX-License-Identifier: MIT
#include "sched/ready_queue.hpp"

#include <tuple>
#include <utility>

namespace het::core {
namespace {

bool more_urgent(const Job *a, const Job *b) {
    return std::tuple(a->due, b->path, a->serial) < std::tuple(b->due, a->path, b->serial);
}

float own_time(const Job &job) {
    const LaunchTemplate &templ = *job.templ;
    if (job.host_access || templ.native != nullptr) {
        return std::max(templ.seconds, 0.0F);
    }
    return static_cast<float>(templ.record->seconds_per_size * templ.pattern.work.size());
}

} // namespace

void ReadyQueue::push(Job &job) {
    // A detail is large, and can be made again when the job's turn is near.
    constexpr std::size_t near = 64;
    if (jobs_.size() >= near) {
        shrink(job);
    }
    jobs_.insert(std::ranges::upper_bound(jobs_, &job, more_urgent), &job);
}

void ReadyQueue::refresh(std::uint64_t submitted, std::uint32_t &walks) {
    if (jobs_.size() < 2 || submitted < next_refresh_) {
        return;
    }
    ++walks;
    Jobs found(jobs_.begin(), jobs_.end());
    for (std::size_t next = 0; next < found.size(); ++next) {
        for (const Edge &edge : found[next]->successors) {
            if (std::exchange(edge.job().walk, walks) != walks) {
                found.push_back(&edge.job());
            }
        }
    }
    // A job's successors were all submitted after it.
    std::ranges::sort(found, std::greater(), &Job::serial);
    for (Job *job : found) {
        float longest = 0;
        for (const Edge &edge : job->successors) {
            longest = std::max(longest, edge.job().path);
        }
        job->path = longest + own_time(*job);
    }
    std::ranges::sort(jobs_, more_urgent);
    next_refresh_ = submitted + 1 + (found.size() / 4);
}

} // namespace het::core
