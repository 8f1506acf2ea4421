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
    void collect(Id job) { offers = menu_of(job).offers; }
    /// Sets `options`, one for each offer. `held` is by device: the time of jobs that wait ahead.
    void price(Id job, std::span<const Seconds> held = {});
    /// Does both, but where only time counts, without the offers that would lose with free copies.
    /// That saves most of the pricing on a large machine.
    void price_shortlist(Id job, std::span<const Seconds> held);
    [[nodiscard]] policy::Objective objective(Id job) const;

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
    /// A waiting job is weighed many times, so the offers of the latest tasks are kept.
    struct Menu {
        Id task = none;
        std::vector<Offer> offers;
        Seconds lightest{}; ///< the least time that it takes of a whole device
    };
    /// Until a job can start on each device.
    struct Waits {
        Seconds at{-1};
        std::vector<Seconds> by_device;
    };

    [[nodiscard]] double occupancy(Id job, Id device) const {
        return workload_.task_of(job).work.wide ? 1 : slot_parts_[device];
    }
    const Menu &menu_of(Id job);
    std::span<const Seconds> waits_for(Id job);
    void forget_waits() { waits_[0].at = waits_[1].at = Seconds(-1); }
    [[nodiscard]] core::Clock::time_point clock() const;
    void price_input(Id input);
    void price_result(const Datum &datum);

    const Platform &platform_;
    const Workload &workload_;
    Engine &engine_;
    policy::Weights weights_;
    Watts idle_;
    std::vector<policy::Load> loads_;
    std::vector<double> slot_parts_; ///< by device: the part of it that one slot is
    std::array<Menu, 128> menus_;
    std::array<Waits, 2> waits_;    ///< of jobs that take a slot, and of wide ones
    std::vector<double> soonest_;   ///< by offer, in seconds
    std::vector<Id> holds_;         ///< by memory: a datum that it has, or will have
    std::deque<Booking> bookings_;  ///< by piece
    std::vector<Seconds> expected_; ///< by job: the end of its predecessors
};

} // namespace het::sim
