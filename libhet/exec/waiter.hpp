// SPDX-License-Identifier: MIT
#pragma once

#include "exec/batch_executor.hpp"
#include "exec/device_queues.hpp"

namespace het::core {

/// Waits for a context's jobs. Each call returns false at `limit`, and if there is none it runs
/// jobs and polls devices meanwhile. Any thread may call it, without the lock.
class Waiter {
public:
    Waiter(Dispatcher &dispatcher, JobEvents &events, BatchQueue &batches, BatchExecutor &executor,
           DeviceQueues &queues, cpu::Pools &pools, LeaseDemand &demand,
           const LeaseGate *cores_gate)
        : dispatcher_(dispatcher), events_(events), batches_(batches), executor_(executor),
          queues_(queues), pools_(pools), demand_(demand), cores_gate_(cores_gate) {}

    bool wait(Job &job, Clock::time_point limit = never) HET_UNLOCKED;
    bool wait_all(Clock::time_point limit = never) HET_UNLOCKED;
    /// Until fewer than HET_MAX_PENDING jobs are pending. A job that submits doesn't wait, since
    /// all of those may be waiting for it.
    void wait_for_room() HET_UNLOCKED {
        if (events_.pending() >= HET_MAX_PENDING && !pools_.own().caller_has_slot()) {
            wait_for_fewer(HET_MAX_PENDING, never);
        }
    }

private:
    void leave_batch(const Job *awaited);
    bool help();
    template <class Done, class Sleep>
    bool wait_until(Clock::time_point limit, const Done &done, const Sleep &sleep);
    bool wait_for_fewer(std::uint64_t than, Clock::time_point limit);

    Dispatcher &dispatcher_;
    JobEvents &events_;
    BatchQueue &batches_ HET_GUARDED;
    BatchExecutor &executor_;
    DeviceQueues &queues_;
    cpu::Pools &pools_;
    LeaseDemand &demand_;
    const LeaseGate *cores_gate_; ///< of the first pool; null if the context doesn't use the CPU
};

} // namespace het::core
