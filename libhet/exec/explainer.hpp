// SPDX-License-Identifier: MIT
#pragma once

#include "exec/context_view.hpp"

#include <map>
#include <string>
#include <vector>

namespace het::core {

/// One device's line of an explanation.
struct Explanation {
    const DeviceBackend *backend = nullptr;
    bool eligible = false;
    bool chosen = false;
    policy::Option option;
    policy::Estimate estimate;
    Origin energy_origin = HET_MODELLED;
    double share = 0;
    std::string reason;
};

/// Prices jobs without running them, once their candidates have been made ready. Any thread may
/// call it, without the lock.
class Explainer {
public:
    /// A job's candidates, and what it would take on each.
    struct Priced {
        policy::Objective objective;
        std::vector<Candidate> candidates;
        std::vector<policy::Option> options;
    };

    Explainer(ContextLock &lock, Topology &topology, KernelCatalog &catalog, BoardFollower &board,
              Discovery &discovery, Calibrator &calibrator, cpu::Pools &pools, ContextView &view,
              sched::Scheduler &scheduler, Clock::time_point (*now)())
        : lock_(lock), topology_(topology), catalog_(catalog), board_(board), discovery_(discovery),
          calibrator_(calibrator), pools_(pools), view_(view), scheduler_(scheduler), now_(now) {}

    /// It doesn't wait for the candidates to be calibrated, as explain() does.
    Priced price(const JobDesc &desc) HET_UNLOCKED;
    /// One for each processor.
    std::vector<Explanation> explain(const JobDesc &desc) HET_UNLOCKED;

private:
    class Trial;
    using StartTimes = std::map<const Build *, Seconds>;

    StartTimes prepare_all(Trial &trial, Locked &locked, bool in_full) HET_LOCKED;

    ContextLock &lock_;
    Topology &topology_ HET_GUARDED;
    KernelCatalog &catalog_ HET_GUARDED;
    BoardFollower &board_;
    Discovery &discovery_;
    Calibrator &calibrator_;
    cpu::Pools &pools_;
    ContextView &view_ HET_GUARDED;
    sched::Scheduler &scheduler_ HET_GUARDED;
    Clock::time_point (*now_)();
};

} // namespace het::core
