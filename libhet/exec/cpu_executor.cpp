// SPDX-License-Identifier: MIT
#include "exec/cpu_executor.hpp"

#include "base/section.hpp"
#include "engines/cpu/team.hpp"
#include "exec/running_job.hpp"
#include "memory/tiers/cpu_job.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

namespace het::core {

void CpuExecutor::push(Command &command, Deferred &deferred) {
    // It goes before the device queues, whose waking may issue commands and so take longer.
    if (deferred.cpu_launches.empty()) {
        deferred.to_wake.insert(deferred.to_wake.begin(), this);
    }
    deferred.cpu_launches.push_back(&command);
}

void CpuExecutor::wake(Deferred &deferred) {
    for (Command *command : deferred.cpu_launches) {
        cpu::Pool &pool = pools_[command->backend->processor->pool];
        pool.launches.fetch_add(1, std::memory_order_relaxed);
        pool.push([this, command] { run(*command); });
    }
    deferred.cpu_launches.clear();
}

void CpuExecutor::run(Command &command) {
    cpu::Pool &pool = pools_[command.backend->processor->pool];
    Outcome outcome;
    const bool stamped = traced_ || command.stamped;
    const auto begin = stamped ? Clock::now() : Clock::time_point();
    try {
        // A built-in on PoCL waits for the pool, whose other tasks an exit may be holding.
        const bool builtin = command.job->detail->kernel->builtin != Builtin::none &&
                             command.backend->processor->backends.front() == command.backend;
        const Section section(builtin ? Section::command : Section::user);
        const tiers::CpuJob<Arg> warm(command.args);
        outcome = command.backend->processor->gate.joined()
                      ? run_in_time_slices(command, command.bind())
                      : run_once(command, command.bind(), {});
    } catch (...) {
        outcome.error = to_failure(current_error());
    }
    if (stamped) {
        outcome.stamp = {begin, Clock::now(), gettid()};
    }
    pool.launches.fetch_sub(1, std::memory_order_relaxed);
    Deferred deferred;
    listener_.ran(std::array{&command}, outcome, deferred);
    listener_.run_deferred(deferred);
}

Outcome CpuExecutor::run_once(Command &command, const Launch &launch, const LeaseGate::Pass &pass) {
    Processor &cores = *command.backend->processor;
    cpu::Pool &pool = pools_[cores.pool];
    const RunningJob running(demand_, command.job, nullptr, cores.gate, pass);
    cpu::PoolTeam team(pool, pool.launches.load(std::memory_order_relaxed), &pools_);
    team.spare_a_core(command.spares_a_core);
    if (pass.units() != 0 && pass.units() < command.units) {
        team.keep_to(pass.units());
    }
    static_cast<HostProgram *>(command.program)->run(launch, team);
    return {.elapsed = team.elapsed(), .occupancy = team.occupancy()};
}

Outcome CpuExecutor::run_in_time_slices(Command &command, Launch launch) {
    // Waking the cores and gathering them again should stay a small part of a slice.
    constexpr Seconds shortest = 4 * tuning::host_slice_overhead;
    const Processor &cores = *command.backend->processor;
    std::optional<Outcome> outcome;
    for (sched::TimeSlicer slicer(command.slice, command.grain, command.predicted);
         !slicer.done();) {
        const LeaseGate::Pass pass = pass_to_cores(cores.gate, pools_[cores.pool], command.units);
        const Seconds slice = cores.gate.slice();
        const auto next = slicer.next(slice > Seconds{} ? std::max(slice, shortest) : slice);
        launch.slice = next.slice;
        const auto start = Clock::now();
        const Outcome part = run_once(command, launch, pass);
        slicer.took(next, Clock::now() - start);
        outcome = outcome ? outcome->followed_by(part) : part;
    }
    return outcome.value_or(Outcome{});
}

} // namespace het::core
