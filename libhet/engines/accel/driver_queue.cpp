// SPDX-License-Identifier: MIT
#include "engines/accel/driver_queue.hpp"

#include <algorithm>

namespace het::core::accel {
namespace {

constexpr auto for_ever = Clock::time_point::max();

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
    return queue_.wait(*this, now + std::min(patience, for_ever - now));
}

void DriverQueue::append(const std::shared_ptr<Command> &command, JobRequest request, After after) {
    if (jobs_.size() == DRM_HET_QUEUE_DEPTH) {
        send();
        await_end(collected_ + 1, for_ever);
        collect(collected_ + 1);
    }
    jobs_.push_back({command, std::move(request), waits_for(after, handle_.queue)});
    command->point_ = {.queue = handle_.queue, .seqno = collected_ + jobs_.size()};
    ++command->jobs_;
}

void DriverQueue::send() {
    const auto first = jobs_.begin() + static_cast<std::ptrdiff_t>(submitted_ - collected_);
    std::vector<drm_het_job> jobs;
    for (auto job = first; job != jobs_.end(); ++job) {
        jobs.push_back({.op = job->request.op,
                        .params = job->request.params,
                        .waits = array_of<drm_het_point>(job->waits)});
    }
    if (jobs.empty()) {
        return;
    }
    const int code = node_.submit(handle_.queue, jobs);
    if (code == 0) {
        submitted_ += jobs.size();
        return;
    }
    const Error error = node_.refusal("take a job", code);
    for (auto job = first; job != jobs_.end(); ++job) {
        if (const auto command = job->command.lock()) {
            command->error_ = error;
            command->point_.seqno = submitted_;
        }
    }
    jobs_.erase(first, jobs_.end());
    throw Error(error);
}

void DriverQueue::add(const std::shared_ptr<Command> &command, JobRequest request, After after) {
    const std::scoped_lock lock(mutex_);
    append(command, std::move(request), after);
}

void DriverQueue::flush() {
    const std::scoped_lock lock(mutex_);
    send();
}

std::shared_ptr<Command> DriverQueue::submit(JobRequest request, After after) {
    auto command = std::make_shared<Command>(*this);
    const std::scoped_lock lock(mutex_);
    append(command, std::move(request), after);
    send();
    return command;
}

bool DriverQueue::await_end(std::uint64_t seqno, Clock::time_point deadline) {
    // Pairs with the driver's release after it has written a result.
    const auto ended = [&] {
        return __atomic_load_n(&node_.status(handle_).ended, __ATOMIC_ACQUIRE);
    };
    while (ended() < seqno) {
        if (Clock::now() >= deadline) {
            return false;
        }
        node_.wait({.queue = handle_.queue, .seqno = seqno}, deadline);
    }
    return true;
}

/// The jobs up to `seqno` have ended.
void DriverQueue::collect(std::uint64_t seqno) {
    for (; collected_ < seqno; jobs_.pop_front()) {
        record(jobs_.front(), ++collected_);
    }
}

void DriverQueue::record(const Job &job, std::uint64_t seqno) {
    const auto command = job.command.lock();
    if (!command || command->error_) {
        return;
    }
    const drm_het_result &result = node_.status(handle_).results[seqno % DRM_HET_QUEUE_DEPTH];
    if (result.error != 0) {
        command->error_ =
            node_.failure({.queue = handle_.queue, .seqno = seqno}, static_cast<int>(result.error));
        command->refused_ = job.request.op == DRM_HET_OP_LAUNCH && command->jobs_ == 1 &&
                            means_refusal(static_cast<int>(result.error));
        return;
    }
    command->run_time_ += std::chrono::nanoseconds(result.run_ns);
    if (job.request.warn && (result.flags & DRM_HET_RESULT_SKIPPED_ACCESS) != 0) {
        job.request.warn();
    }
    if (job.request.finish) {
        job.request.finish();
    }
}

void DriverQueue::drain(std::uint64_t seqno) {
    await_end(seqno, for_ever);
    const std::scoped_lock lock(mutex_);
    collect(seqno);
}

std::optional<Seconds> DriverQueue::wait(const Command &command, Clock::time_point deadline) {
    if (!await_end(command.point_.seqno, deadline)) {
        return std::nullopt;
    }
    const std::scoped_lock lock(mutex_);
    collect(command.point_.seqno);
    if (command.error_ && command.refused_) {
        throw LaunchRefused(*command.error_);
    }
    if (command.error_) {
        throw Error(*command.error_);
    }
    return command.run_time_;
}

} // namespace het::core::accel
