// SPDX-License-Identifier: MIT
#include "engines/accel/lane.hpp"

#include <algorithm>

namespace het::core::accel {
namespace {

/// A queue runs in order, so only the latest job on each other queue needs waiting for.
std::vector<drm_het_point> waits_for(After after, std::uint32_t own_queue) {
    std::vector<drm_het_point> waits;
    for (const auto &fence : after) {
        const drm_het_point &point = static_cast<const Command &>(*fence).point();
        const auto known = std::ranges::find(waits, point.queue, &drm_het_point::queue);
        if (known != waits.end()) {
            known->seqno = std::max(known->seqno, point.seqno);
        } else if (point.queue != own_queue) {
            waits.push_back(point);
        }
    }
    return waits;
}

} // namespace

std::optional<Seconds> Command::wait(std::chrono::nanoseconds patience) {
    const auto now = Clock::now();
    return lane_.wait(*this, now + std::min(patience, Clock::time_point::max() - now));
}

void Lane::push(const std::shared_ptr<Command> &command, drm_het_job job, After after,
                std::function<void()> finish) {
    if (last_seqno_ >= DRM_HET_QUEUE_DEPTH) {
        drain(last_seqno_ + 1 - DRM_HET_QUEUE_DEPTH);
    }
    const auto waits = waits_for(after, queue_);
    job.waits = array_of(std::span(waits));
    last_seqno_ = node_.submit(queue_, job);
    command->point_ = {.queue = queue_, .seqno = last_seqno_};

    const std::scoped_lock lock(mutex_);
    uncollected_.push_back({last_seqno_, command, std::move(finish)});
}

bool Lane::collect(std::uint64_t seqno, Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    while (!uncollected_.empty() && uncollected_.front().seqno <= seqno) {
        const std::uint64_t oldest = uncollected_.front().seqno;
        lock.unlock();
        const auto result = node_.wait({.queue = queue_, .seqno = oldest}, deadline);
        lock.lock();
        if (uncollected_.empty() || uncollected_.front().seqno != oldest) {
            continue; // another thread has collected it
        }
        if (!result) {
            return false;
        }
        record(uncollected_.front(), *result);
        uncollected_.pop_front();
    }
    return true;
}

void Lane::record(const Job &job, const drm_het_wait &result) {
    const auto command = job.command.lock();
    if (!command || command->error_) {
        return;
    }
    if (result.error != 0) {
        command->error_ = Error(libhet_errno(static_cast<int>(result.error)), "{}", result.text);
        return;
    }
    command->run_time_ += std::chrono::nanoseconds(result.run_ns);
    if (job.finish) {
        job.finish();
    }
}

std::optional<Seconds> Lane::wait(const Command &command, Clock::time_point deadline) {
    if (!collect(command.point_.seqno, deadline)) {
        return std::nullopt;
    }
    const std::scoped_lock lock(mutex_);
    if (command.error_) {
        throw Error(*command.error_);
    }
    return command.run_time_;
}

} // namespace het::core::accel
