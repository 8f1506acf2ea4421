// SPDX-License-Identifier: MIT
#pragma once

#include "policy/load.hpp"
#include "sched/machine_view.hpp"

#include <algorithm>
#include <vector>

namespace het::core::sched {

/// The work that each processor has been given and hasn't finished. The scheduler adds a launch,
/// and whoever runs it removes it with the `run` and `occupancy` of its Placement.
class Loads {
public:
    policy::Load &operator[](std::size_t processor) { return loads_[processor]; }
    const policy::Load &operator[](std::size_t processor) const { return loads_[processor]; }
    [[nodiscard]] std::size_t size() const { return loads_.size(); }
    void resize(std::size_t processors) { loads_.resize(processors); }

    /// Also sets when it is expected to finish.
    void add(Placement &placement, Clock::time_point now) {
        policy::Load &load = loads_[placement.processor];
        load.add(now, placement.delay, placement.run, placement.occupancy);
        if (placement.option != nullptr) {
            load.scale_room(placement.option->overhead_scale);
        }
        placement.finish = std::max(load.wait(now), placement.run);
    }
    [[nodiscard]] bool any_room() const {
        return std::ranges::any_of(loads_, &policy::Load::has_room);
    }
    /// Until all of it is done.
    [[nodiscard]] Seconds horizon(Clock::time_point now) const {
        Seconds latest{};
        for (const policy::Load &load : loads_) {
            latest = longer(latest, load.wait(now));
        }
        return latest;
    }
    /// Sets the option's queue, for a job behind `held` of waiting jobs.
    void set_queue(policy::Option &option, std::size_t processor, Seconds held,
                   Seconds inputs_ready, Clock::time_point now) const {
        const Seconds placed = loads_[processor].wait(now, option.occupancy);
        option.queue = longer(placed + held, inputs_ready);
        option.held = option.queue - longer(placed, inputs_ready);
    }

private:
    std::vector<policy::Load> loads_;
};

} // namespace het::core::sched
