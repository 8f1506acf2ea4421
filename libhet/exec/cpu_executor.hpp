// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/pools.hpp"
#include "exec/command_graph.hpp"
#include "exec/lease_demand.hpp"

namespace het::core {

/// Runs launches in the pools of the host's cores. Under a lease it cuts them into time slices.
class CpuExecutor final : public Executor {
public:
    CpuExecutor(cpu::Pools &pools, CommandGraph &commands, Listener &listener, LeaseDemand &demand,
                bool traced)
        : pools_(pools), listener_(listener), demand_(demand), traced_(traced) {
        commands.attach(host_memory, Command::launch, *this);
    }

    void push(Command &command, Deferred &deferred) override;
    void wake(Deferred &deferred) override;

private:
    void run(Command &command);
    Outcome run_once(Command &command, const Launch &launch, const LeaseGate::Pass &pass);
    Outcome run_in_time_slices(Command &command, Launch launch);

    cpu::Pools &pools_;
    Listener &listener_;
    LeaseDemand &demand_;
    bool traced_;
};

} // namespace het::core
