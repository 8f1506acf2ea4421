// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/node.hpp"
#include "engines/engine.hpp"

#include <deque>
#include <mutex>

namespace het::core::accel {

class Lane;

/// One or more jobs in a row on one lane.
class Command final : public Fence {
public:
    explicit Command(Lane &lane) : lane_(lane) {}

    std::optional<Seconds> wait(std::chrono::nanoseconds patience) override;

    /// Its last job.
    [[nodiscard]] const drm_het_point &point() const { return point_; }

private:
    friend class Lane;

    Lane &lane_;
    drm_het_point point_{};
    // Under the lane's mutex:
    Seconds run_time_{};
    std::optional<Error> error_;
};

/// One of the driver's queues. It collects each job's result before the queue can forget it. One
/// thread at a time submits, while any may wait.
class Lane {
public:
    explicit Lane(const Node &node) : node_(node), queue_(node.create_queue()) {}

    /// Appends a job to `command`. `finish` is called, under the lane's mutex, once the job has
    /// succeeded, unless the command is gone by then.
    template <class Params>
    void submit(const std::shared_ptr<Command> &command, drm_het_op op, const Params &params,
                After after, std::function<void()> finish = {}) {
        push(command, {.op = op, .params = array_of(std::span(&params, 1))}, after,
             std::move(finish));
    }

    /// Blocks until the results of all jobs up to `seqno` have been collected.
    void drain(std::uint64_t seqno) {
        while (!collect(seqno, Clock::time_point::max())) {
        }
    }

    /// As Fence::wait().
    std::optional<Seconds> wait(const Command &command, Clock::time_point deadline);

private:
    struct Job {
        std::uint64_t seqno;
        std::weak_ptr<Command> command;
        std::function<void()> finish;
    };

    void push(const std::shared_ptr<Command> &command, drm_het_job job, After after,
              std::function<void()> finish);
    bool collect(std::uint64_t seqno, Clock::time_point deadline);
    static void record(const Job &job, const drm_het_wait &result);

    const Node &node_;
    std::uint32_t queue_;
    std::uint64_t last_seqno_ = 0; ///< the submitting thread's
    std::mutex mutex_;
    std::deque<Job> uncollected_;
};

} // namespace het::core::accel
