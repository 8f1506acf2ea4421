// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job.hpp"
#include "sharing/lease_gate.hpp"

namespace het::core {

class Batch;

/// While it lives, its thread runs a job on the host's cores, or a batch of them.
class RunningJob {
public:
    RunningJob(Runtime &of, Job *one, Batch *many, LeaseGate &cores, const LeaseGate::Pass &held)
        : runtime(of), job(one), batch(many), gate(cores), pass(held),
          outer_(std::exchange(current, this)) {}
    RunningJob(const RunningJob &) = delete;
    RunningJob &operator=(const RunningJob &) = delete;
    ~RunningJob() { current = outer_; }

    /// Null outside any job.
    static const RunningJob *innermost() { return current; }

    Runtime &runtime;
    Job *const job;
    Batch *const batch;
    LeaseGate &gate;
    const LeaseGate::Pass &pass;

private:
    static inline constinit thread_local const RunningJob *current = nullptr;
    const RunningJob *outer_;
};

} // namespace het::core
