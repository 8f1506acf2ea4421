// SPDX-License-Identifier: MIT
// RunningJob jobs within het-schedd's leases, and telling it of them.
#include "context/runtime.hpp"
#include "engines/cpu/team.hpp"
#include "exec/running_job.hpp"

namespace het::core {

void Runtime::report_demand() {
    for (Processor &processor : topology_.processors()) {
        const bool has_trains = processor.cluster != nullptr && processor.pool == 0;
        processor.gate.report(has_trains ? idle_workers_ + batches_running_ : 0,
                              processor.load.pending() + scheduler_.lined_up_for(processor));
    }
}

void Runtime::follow_leases() {
    Deferred deferred;
    Lock lock(mutex_);
    for (DeviceBackend &backend : topology_.backends()) {
        if (DeviceQueue *const queue = backend.lanes[Command::launch].get();
            queue != nullptr && queue->busy()) {
            deferred.to_wake.push_back(queue);
        }
    }
    // Jobs that wait for a device that is now held may do better on another.
    settle(deferred, true);
    lock.unlock();
    run_deferred(deferred);
}

void Runtime::set_terms(std::optional<policy::Class> priority, std::optional<unsigned> weight) {
    const Lock lock(mutex_);
    const policy::Terms &now = leases_.terms();
    leases_.set_terms({options_.imposed_class.value_or(priority.value_or(now.priority)),
                       options_.imposed_weight.value_or(weight.value_or(now.weight))});
}

LeaseGate::Pass Runtime::pass_to_cores(const Processor &cores, unsigned wanted) {
    for (;;) {
        if (auto pass = cores.gate.try_pass(wanted)) {
            return std::move(*pass);
        }
        // A launch that has the lease may be waiting to have the pool to itself.
        const cpu::Pool::Absence absence((*pools_)[cores.pool]);
        cores.gate.await();
    }
}

Outcome Runtime::run_piece(Command &command, const Launch &launch, const LeaseGate::Pass &pass) {
    Processor &cores = *command.backend->processor;
    cpu::Pool &pool = (*pools_)[cores.pool];
    const RunningJob running(*this, command.job, nullptr, cores.gate, pass);
    cpu::PoolTeam team(pool, pool.launches.load(std::memory_order_relaxed), pools_.get());
    team.spare_a_core(command.spares_a_core);
    if (pass.units() != 0 && pass.units() < command.units) {
        team.keep_to(pass.units());
    }
    static_cast<HostProgram *>(command.program)->run(launch, team);
    return {.elapsed = team.elapsed(), .occupancy = team.occupancy()};
}

Outcome Runtime::run_in_pieces(Command &command, Launch launch) {
    // Waking the cores and gathering them again should stay a small part of a piece.
    constexpr Seconds shortest = 4 * host_slice_overhead;
    const Processor &cores = *command.backend->processor;
    std::optional<Outcome> outcome;
    for (TimeSlicer slicer(command.slice, command.grain, command.predicted); !slicer.done();) {
        const LeaseGate::Pass pass = pass_to_cores(cores, command.units);
        const Seconds slice = cores.gate.slice();
        const auto piece = slicer.next(slice > Seconds{} ? std::max(slice, shortest) : slice);
        launch.slice = piece.slice;
        const auto start = Clock::now();
        const Outcome part = run_piece(command, launch, pass);
        slicer.took(piece, Clock::now() - start);
        outcome = outcome ? outcome->followed_by(part) : part;
    }
    return outcome.value_or(Outcome{});
}

Runtime::PriorityInheritance::PriorityInheritance(Runtime &awaited)
    : job_(RunningJob::innermost()), borrower_(awaited) {
    if (job_ == nullptr || !job_->gate.joined()) {
        job_ = nullptr;
        return;
    }
    job_->pass.pause();
    Lock lock(job_->runtime.mutex_);
    ++job_->gate.waiting;
    job_->runtime.report_demand();
    priority_ = job_->runtime.leases_.priority();
    lock.unlock();
    if (&borrower_ != &job_->runtime) {
        const Lock other(borrower_.mutex_);
        borrower_.leases_.borrow(priority_, 1);
    }
}

Runtime::PriorityInheritance::~PriorityInheritance() {
    if (job_ == nullptr) {
        return;
    }
    if (&borrower_ != &job_->runtime) {
        const Lock other(borrower_.mutex_);
        borrower_.leases_.borrow(priority_, -1);
    }
    job_->pass.resume();
    const Lock lock(job_->runtime.mutex_);
    --job_->gate.waiting;
    job_->runtime.report_demand();
}

} // namespace het::core
