// SPDX-License-Identifier: MIT
#include "exec/lease_demand.hpp"

namespace het::core {

void LeaseDemand::report_each() {
    for (Processor &processor : topology_.processors()) {
        const bool has_batches = processor.cluster != nullptr && processor.pool == 0;
        processor.gate.report(has_batches ? batches_.idle_workers + batches_.busy_workers : 0,
                              scheduler_.backlog(processor.index));
    }
}

policy::Class LeaseDemand::count_waiting(LeaseGate &gate, int change) {
    const Locked locked(lock_);
    gate.waiting += change;
    report();
    return leases.priority();
}

} // namespace het::core
