// SPDX-License-Identifier: MIT
#pragma once

#include "engine/engine.hpp"
#include "policy/load.hpp"
#include "policy/split.hpp"

namespace het::sim {

/// Keeps the devices' loads as libhet does, and puts a job's choices in the policy's terms.
class Market {
public:
    Market(const Scenario &scenario, Engine &engine, policy::Weights weights);

    /// Sets `offers`.
    void collect(Id job) { workload_.task_of(job).find_offers(platform_, offers); }
    /// Where only time counts: drops the offers that would lose even if their copies were free.
    /// That saves most of the pricing on a large machine.
    void shortlist(Id job, std::span<const Seconds> held);
    /// Sets `options`, one for each offer. `held` is by device: the time of jobs that wait ahead.
    void price(Id job, std::span<const Seconds> held = {});
    [[nodiscard]] policy::Machine machine(Id job) const;

    /// After the engine has got a piece: counts it as load, until it has run.
    void book(Id device, Seconds delay, Seconds run, double occupancy);
    void ran(Id piece);
    /// Its successors can't start before it is expected to end.
    void expect(Id job, Id device, Seconds run);

    /// Until its predecessors are expected to end.
    [[nodiscard]] Seconds head_start(Id job) const { return expected_[job] - engine_.now(); }
    [[nodiscard]] bool has_room(Id device) const { return loads_[device].has_room(); }
    [[nodiscard]] bool any_room() const {
        return std::ranges::any_of(loads_, &policy::Load::has_room);
    }

    std::vector<Offer> offers;
    std::vector<policy::Option> options;

private:
    struct Booking {
        Id device;
        Seconds run;
        double occupancy;
    };

    [[nodiscard]] core::Clock::time_point clock() const;
    [[nodiscard]] policy::Option option_for(Id job, const Offer &offer,
                                            std::span<const Seconds> held) const;
    void price_copies(Id job, const model::Device &device, policy::Option &option) const;

    const Platform &platform_;
    const Workload &workload_;
    Engine &engine_;
    policy::Weights weights_;
    Watts idle_;
    std::vector<policy::Load> loads_;
    std::vector<Seconds> soonest_;  ///< by offer
    std::deque<Booking> bookings_;  ///< by piece
    std::vector<Seconds> expected_; ///< by job: the end of its predecessors
};

} // namespace het::sim
