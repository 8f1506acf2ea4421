// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/pool.hpp"
#include "exec/lease_demand.hpp"

#include <utility>

namespace het::core {

/// While it lives, its thread runs a job on the host's cores, or a batch of them.
class RunningJob {
public:
    RunningJob(LeaseDemand &context, Job *one, Batch *many, LeaseGate &cores,
               const LeaseGate::Pass &held)
        : demand(context), job(one), batch(many), gate(cores), pass(held),
          outer_(std::exchange(current, this)) {}
    RunningJob(const RunningJob &) = delete;
    RunningJob &operator=(const RunningJob &) = delete;
    ~RunningJob() { current = outer_; }

    /// Null outside any job.
    static const RunningJob *innermost() { return current; }

    LeaseDemand &demand; ///< of the job's context
    Job *const job;
    Batch *const batch;
    LeaseGate &gate;
    const LeaseGate::Pass &pass;

private:
    static inline constinit thread_local const RunningJob *current = nullptr;
    const RunningJob *outer_;
};

/// Waits until the lease on a pool's cores has room, for up to `wanted` of them.
inline LeaseGate::Pass pass_to_cores(const LeaseGate &gate, cpu::Pool &pool, unsigned wanted) {
    for (;;) {
        if (auto pass = gate.try_pass(wanted)) {
            return std::move(*pass);
        }
        // A launch that has the lease may be waiting to have the pool to itself.
        const cpu::Pool::ReleasedSlot released(pool);
        gate.await();
    }
}

} // namespace het::core
