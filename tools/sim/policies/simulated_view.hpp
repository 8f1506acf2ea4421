// SPDX-License-Identifier: MIT
#pragma once

#include "policies/simulated_pricing.hpp"
#include "sched/scheduler.hpp"

#include <deque>
#include <map>
#include <span>
#include <vector>

namespace het::sim {

/// Shows libhet's scheduler a workload and a platform, and gives its placements to the engine. All
/// devices are started, and all predictions are exact.
class SimulatedView final : public sched::MachineView {
public:
    /// With `sets_states`, each job runs in the performance state of least cost, which libhet can't
    /// do.
    SimulatedView(const Scenario &scenario, policy::Weights weights, bool sets_states);

    /// Runs the whole workload.
    Run run() &&;

    [[nodiscard]] std::size_t processors() const override { return platform_.devices.size(); }
    sched::Priority begin_waiting(sched::JobId job, std::size_t others) override;
    bool find_candidates(sched::JobView &view, std::span<const Seconds> held) override;
    policy::Objective objective(sched::JobId job) override;
    void price(sched::JobView &view, policy::GroupRange part, bool in_full,
               std::span<policy::Option> options) override;
    sched::SliceTimes slice_times(std::size_t candidate, const policy::Option &option) override;
    void launch(sched::JobId id, const sched::Placement &placement) override;
    void launch_slice(sched::Split &split, const sched::Placement &placement,
                      policy::GroupRange part) override;

private:
    struct JobState {
        Id unreleased = 0;   ///< predecessors, and one until its own time of release
        Id unfinished = 0;   ///< predecessors
        Id queued_on = none; ///< the device in whose queue it was put, if it was put in order
        bool released = false, finished = false;
        Seconds rank{}, inputs_ready{};
    };
    struct Launch {
        Id device;
        Seconds run;
        double occupancy;
    };

    bool take_events();
    void count_down(Id job);
    void release(Id job);
    [[nodiscard]] bool is_discrete(Id device) const {
        return platform_.devices[device].kind != model::Kind::cpu;
    }
    [[nodiscard]] model::Timing sliced_timing(std::size_t index) const;

    const Platform &platform_;
    const Workload &workload_;
    policy::Objective objective_;
    Engine engine_;
    sched::Loads loads_;
    sched::Scheduler scheduler_{*this, loads_};
    SimulatedPricing pricing_;
    core::Clock::time_point now_;
    std::vector<JobState> jobs_;
    std::vector<Id> ready_;
    std::deque<Launch> launches_; ///< by the engine's number for each
    std::map<Id, std::pair<sched::Split *, policy::GroupRange>>
        slices_; ///< in flight, by the same numbers
    Id job_ = none;
};

} // namespace het::sim
