// SPDX-License-Identifier: MIT
#pragma once

#include "engine/engine.hpp"
#include "sched/loads.hpp"

#include <array>
#include <span>
#include <vector>

namespace het::sim {

namespace sched = core::sched;

/// Finds the devices that can run a job of the workload, and what it would take on each.
class SimulatedPricing {
public:
    SimulatedPricing(const Scenario &scenario, const Traffic &traffic, const sched::Loads &loads,
                     bool sets_states);

    /// Sets `candidates`.
    void find(Id job) { candidates = cached(job).candidates; }
    /// The same where only time counts, but without those that would lose even with free copies.
    /// That saves most of the pricing on a large machine.
    void find_likely(Id job, std::span<const Seconds> held, Seconds inputs_ready,
                     core::Clock::time_point now);
    /// As sched::MachineView::price() does for the part `fraction`, with an option for each
    /// candidate.
    void price(Id job, double fraction, std::span<policy::Option> options);

    std::vector<Candidate> candidates;

private:
    /// A waiting job is weighed many times, so the candidates of the latest tasks are kept.
    struct Cached {
        Id task = none;
        std::vector<Candidate> candidates;
        Seconds lightest{}; ///< the least time that it takes of a whole device
    };

    [[nodiscard]] double occupancy(Id job, Id device) const {
        return workload_.task_of(job).share_of(platform_.devices[device]);
    }
    const Cached &cached(Id job);
    void price_input(Id input, double fraction, std::span<policy::Option> options);

    const Platform &platform_;
    const Workload &workload_;
    const Traffic &traffic_;
    const sched::Loads &loads_;
    std::vector<policy::EnergyModel> energy_; ///< by device
    std::array<Cached, 128> cache_;
    std::vector<double> soonest_; ///< by candidate, in seconds
    std::vector<Id> holds_;       ///< by memory: a datum that it has, or will have
};

} // namespace het::sim
