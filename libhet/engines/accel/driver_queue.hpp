// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/node.hpp"
#include "hal/engine.hpp"

#include <deque>
#include <mutex>

namespace het::core::accel {

class DriverQueue;

/// One or more jobs on one queue.
class Command final : public Fence {
public:
    explicit Command(DriverQueue &queue) : queue_(queue) {}

    std::optional<Seconds> wait(std::chrono::nanoseconds patience) override;

    /// Its last job.
    [[nodiscard]] const drm_het_point &point() const { return point_; }

private:
    friend class DriverQueue;

    DriverQueue &queue_;
    drm_het_point point_{};
    // Under the queue's mutex:
    Seconds run_time_{};
    std::optional<Error> error_;
    bool refused_ = false;
    unsigned jobs_ = 0;
};

/// The operation and parameters of one driver job.
struct JobRequest {
    drm_het_op op;
    drm_het_array params;
    std::shared_ptr<const void> storage; ///< of the parameters and all that they point to
    /// Called under the queue's mutex once the job has succeeded, unless its command is gone.
    std::function<void()> finish;
    /// Likewise, if the result has DRM_HET_RESULT_SKIPPED_ACCESS.
    std::function<void()> warn;

    template <class Params> static JobRequest of(drm_het_op op, const Params &params) {
        const auto kept = std::make_shared<const Params>(params);
        return {op, array_of(std::span(kept.get(), 1)), kept};
    }
};

/// One of the driver's queues. It collects each job's result before the queue can forget it. Any
/// thread may call it, also while another waits for a job.
class DriverQueue {
public:
    explicit DriverQueue(const Node &node) : node_(node), handle_(node.create_queue()) {}

    /// Appends a job to `command`, and to the next batch.
    void add(const std::shared_ptr<Command> &command, JobRequest request, After after = {});
    /// Submits that batch. If it throws, each command in it has failed.
    void flush();
    std::shared_ptr<Command> submit(JobRequest request, After after = {});

    /// Blocks until the results of all jobs up to `seqno` have been collected.
    void drain(std::uint64_t seqno);
    /// As Fence::wait().
    std::optional<Seconds> wait(const Command &command, Clock::time_point deadline);

private:
    struct Job {
        std::weak_ptr<Command> command;
        JobRequest request;
        std::vector<drm_het_point> waits;
    };

    void append(const std::shared_ptr<Command> &command, JobRequest request, After after);
    void send();
    bool await_end(std::uint64_t seqno, Clock::time_point deadline);
    void collect(std::uint64_t seqno);
    void record(const Job &job, std::uint64_t seqno);

    const Node &node_;
    drm_het_queue_create handle_;
    std::mutex mutex_;     ///< protects all below
    std::deque<Job> jobs_; ///< from the first that isn't collected; the last are not yet submitted
    std::uint64_t collected_ = 0, submitted_ = 0;
};

} // namespace het::core::accel
