// SPDX-License-Identifier: MIT
#pragma once

#include "exec/batch_queue.hpp"
#include "sched/scheduler.hpp"
#include "sharing/lease_client.hpp"

namespace het::core {

/// Tells het-schedd how much of each processor a context wants.
class LeaseDemand {
public:
    LeaseDemand(ContextLock &lock, Topology &topology, const sched::Scheduler &scheduler,
                const BatchQueue &batches, LeaseClient &client)
        : leases(client), lock_(lock), topology_(topology), scheduler_(scheduler),
          batches_(batches) {}

    /// Without a daemon it does nothing.
    void report() HET_LOCKED {
        if (leases.joined()) {
            report_each();
        }
    }
    /// A job on the cores behind `gate` begins or ceases to wait for another. Returns its class.
    policy::Class count_waiting(LeaseGate &gate, int change) HET_UNLOCKED;

    LeaseClient &leases;

private:
    void report_each() HET_LOCKED;

    ContextLock &lock_;
    Topology &topology_ HET_GUARDED;
    const sched::Scheduler &scheduler_ HET_GUARDED;
    const BatchQueue &batches_ HET_GUARDED;
};

} // namespace het::core
