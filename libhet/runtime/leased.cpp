// SPDX-License-Identifier: MIT
// Running jobs within het-schedd's leases, and telling it of them.
#include "engines/cpu/team.hpp"
#include "runtime/running.hpp"
#include "runtime/runtime.hpp"

namespace het::core {

void Runtime::report_demand() {
    for (Processor &processor : topology_.processors()) {
        const bool has_trains = processor.cluster != nullptr && processor.pool == 0;
        processor.gate.report(has_trains ? runners_on_call_ + trains_running_ : 0,
                              processor.load.pending() + scheduler_.lined_up_for(processor));
    }
}

void Runtime::follow_leases() {
    Effects effects;
    Lock lock(mutex_);
    for (Route &route : topology_.routes()) {
        if (Lane *const lane = route.lanes[Op::launch].get(); lane != nullptr && lane->busy()) {
            effects.to_rouse.push_back(lane);
        }
    }
    // Jobs that wait for a device that is now held may do better on another.
    settle(effects, true);
    lock.unlock();
    carry_out(effects);
}

void Runtime::set_terms(std::optional<policy::Class> priority, std::optional<unsigned> weight) {
    const Lock lock(mutex_);
    const policy::Terms &now = sharing_.terms();
    sharing_.set_terms({options_.imposed_class.value_or(priority.value_or(now.priority)),
                        options_.imposed_weight.value_or(weight.value_or(now.weight))});
}

Gate::Pass Runtime::pass_to_cores(const Processor &cores, unsigned wanted) {
    for (;;) {
        if (auto pass = cores.gate.try_pass(wanted)) {
            return std::move(*pass);
        }
        // A launch that has the lease may be waiting to have the pool to itself.
        const cpu::Pool::Absence absence((*pools_)[cores.pool]);
        cores.gate.await();
    }
}

Outcome Runtime::run_piece(Op &op, const Launch &launch, const Gate::Pass &pass) {
    Processor &cores = *op.route->processor;
    cpu::Pool &pool = (*pools_)[cores.pool];
    const Running running(*this, op.job, nullptr, cores.gate, pass);
    cpu::PoolTeam team(pool, pool.launches.load(std::memory_order_relaxed), pools_.get());
    team.spare_a_core(op.spares_a_core);
    if (pass.units() != 0 && pass.units() < op.units) {
        team.keep_to(pass.units());
    }
    static_cast<HostProgram *>(op.program)->run(launch, team);
    return {.elapsed = team.elapsed(), .occupancy = team.occupancy()};
}

Outcome Runtime::run_in_pieces(Op &op, Launch launch) {
    // Waking the cores and gathering them again should stay a small part of a piece.
    constexpr Seconds shortest = 4 * host_slice_overhead;
    const Processor &cores = *op.route->processor;
    std::optional<Outcome> outcome;
    for (Cutter cutter(op.slice, op.grain, op.predicted); !cutter.done();) {
        const Gate::Pass pass = pass_to_cores(cores, op.units);
        const Seconds slice = cores.gate.slice();
        const auto piece = cutter.next(slice > Seconds{} ? std::max(slice, shortest) : slice);
        launch.slice = piece.slice;
        const auto start = Clock::now();
        const Outcome part = run_piece(op, launch, pass);
        cutter.took(piece, Clock::now() - start);
        outcome = outcome ? outcome->followed_by(part) : part;
    }
    return outcome.value_or(Outcome{});
}

Runtime::Loan::Loan(Runtime &awaited) : job_(Running::innermost()), borrower_(awaited) {
    if (job_ == nullptr || !job_->gate.joined()) {
        job_ = nullptr;
        return;
    }
    job_->pass.pause();
    Lock lock(job_->runtime.mutex_);
    ++job_->gate.waiting;
    job_->runtime.report_demand();
    priority_ = job_->runtime.sharing_.priority();
    lock.unlock();
    if (&borrower_ != &job_->runtime) {
        const Lock other(borrower_.mutex_);
        borrower_.sharing_.borrow(priority_, 1);
    }
}

Runtime::Loan::~Loan() {
    if (job_ == nullptr) {
        return;
    }
    if (&borrower_ != &job_->runtime) {
        const Lock other(borrower_.mutex_);
        borrower_.sharing_.borrow(priority_, -1);
    }
    job_->pass.resume();
    const Lock lock(job_->runtime.mutex_);
    --job_->gate.waiting;
    job_->runtime.report_demand();
}

} // namespace het::core
