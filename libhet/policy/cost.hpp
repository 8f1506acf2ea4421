// SPDX-License-Identifier: MIT
// Which device gets a job.
#pragma once

#include "policy/energy.hpp"
#include "policy/history.hpp"

#include <span>

namespace het::core::policy {

struct Machine {
    Weights weights;
    Watts idle;
    Seconds horizon{}; ///< until the work already placed is done: finishing sooner saves no energy
};

/// One way to run a job.
struct Option {
    Seconds start{};      ///< to open the device and compile
    Seconds queue{};      ///< until the device and the job's predecessors are done
    Seconds link_queue{}; ///< until its inputs can start to move
    Seconds dispatch{};
    Prediction fetch;  ///< of the inputs, which goes on during `queue`
    Seconds prepaid{}; ///< of `fetch`; see Habits
    Prediction write_back;
    Prediction run;
    std::uint64_t bytes = 0; ///< moved
    double occupancy = 1;    ///< the part of the device that the job takes
    const EnergyModel *energy = nullptr;
    double curiosity = 0; ///< in cost: what has been put by for trying this option
};

struct Estimate {
    Seconds wait{}, transfer{}, run{};
    Joules joules;
    double cost = 0;

    /// What the option may have lost by not being chosen, in cost, were it started and at its best.
    double regret = 0;
    /// The time lost for want of its inputs.
    Seconds data_regret{};

    [[nodiscard]] Seconds finish() const { return wait + transfer + run; }
};

/// Energy above idle.
Joules energy_of(const EnergyModel &model, Seconds run, double occupancy, std::uint64_t bytes);

/// The cost of some seconds in which the machine only waits.
double cost_of_delay(const Machine &machine, Seconds delay);

/// Fills in an estimate for each option, and returns the index of the cheapest.
std::size_t cheapest(const Machine &machine, std::span<const Option> options,
                     std::span<Estimate> estimates);

/// The option to take: `best`, unless a started one has put by enough curiosity to pay for a try.
/// So a wrong prediction is found out, and finding out costs no more than it may have lost.
std::size_t pick(std::span<const Option> options, std::span<const Estimate> estimates,
                 std::size_t best);

/// For a device that no one has described. The figures are stated in the manual.
EnergyModel default_energy(het_device_kind kind, unsigned units);
inline constexpr Watts default_machine_idle{30};

} // namespace het::core::policy
