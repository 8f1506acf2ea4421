// SPDX-License-Identifier: MIT
// Which device gets a job.
#pragma once

#include "policy/energy.hpp"
#include "policy/history.hpp"

#include <optional>
#include <span>

namespace het::core::policy {

/// What a decision minimises.
struct Objective {
    Weights weights;
    Watts idle;
    Seconds horizon{}; ///< until the work already placed is done: finishing sooner saves no energy
    std::optional<Seconds> deadline;
};

/// The credit for trying an option that loses. A trial finds out a wrong prediction, and costs no
/// more than that prediction may have lost.
struct ExplorationBudget {
    double credit = 0;   ///< in cost
    unsigned runs = 0;   ///< of the trial under way
    unsigned trials = 0; ///< in vain, since the option last won
};

/// One way to run a job.
struct Option {
    Seconds start{};      ///< to open the device and compile
    Seconds queue{};      ///< until the device and the job's predecessors are done
    Seconds held{};       ///< of `queue`: for jobs that aren't placed yet
    Seconds link_queue{}; ///< until its inputs can start to move
    Seconds dispatch{};
    double overhead_scale = 1;           ///< see tuning::usual_null_command
    Prediction fetch;                    ///< of the inputs, which goes on during `queue`
    Seconds shared_fetch{};              ///< of `fetch`: what any slice of the job would need
    Seconds prepaid{};                   ///< of `fetch`; see AccessStats
    Prediction write_back;               ///< of the outputs, to where they are wanted next
    Prediction run;                      ///< in the device's fastest state
    std::uint64_t bytes = 0;             ///< moved
    double occupancy = 1;                ///< the part of the device that the job takes
    const EnergyModel *energy = nullptr; ///< null: it takes `joules`
    std::optional<Watts> added_power;    ///< of this kernel in the fastest state, if known
    Joules joules;
    ExplorationBudget *exploration = nullptr;
    bool warms_up =
        false; ///< it takes milliseconds of use to get to its speed, as the host's cores do
};

struct Estimate {
    Seconds wait{}, transfer{}, run{};
    Joules joules;
    std::size_t state = 0; ///< of the energy model
    double cost = 0;
    bool late = false; ///< for the deadline

    /// What the option may have lost by not being chosen, in cost, were it started and at its best.
    double regret = 0;
    /// The time lost for want of its inputs.
    Seconds data_regret{};
    /// For an option that isn't started: the cost that it is expected to save, if it is much
    /// faster.
    double clear_gain = 0;

    [[nodiscard]] Seconds finish() const { return wait + transfer + run; }
};

/// Energy above idle, in the fastest state.
Joules energy_of(const Option &option, Seconds run, std::uint64_t bytes);

/// Until the job would be done, in the fastest state.
Seconds finish_of(const Option &option);

/// The cost of some seconds in which the machine only waits.
double cost_of_delay(const Objective &objective, Seconds delay);

/// The cost of work that keeps the machine up for `time`, and takes `joules` above idle.
inline double cost_of_work(const Objective &objective, Seconds time, Joules joules) {
    return cost_of_delay(objective, time) + (objective.weights.energy * joules.value);
}

/// Fills in an estimate for each option in its best state, and returns the index of the cheapest.
/// Under a deadline that is the one with least energy that meets it, or else the fastest.
std::size_t weigh(const Objective &objective, std::span<const Option> options,
                  std::span<Estimate> estimates);

/// The same, and it fills in the regrets, for one whose predictions may be wrong.
std::size_t cheapest(const Objective &objective, std::span<const Option> options,
                     std::span<Estimate> estimates);

/// For a job that others wait for, in a queue: the option to take in place of `chosen`, if that is
/// so much slower that it would gain next to nothing and hold those others up.
std::size_t spare_successors(const Objective &objective, std::span<const Option> options,
                             std::size_t chosen);

/// The option to take: `best`, unless another is due for a trial.
std::size_t pick(std::span<const Option> options, std::span<const Estimate> estimates,
                 std::size_t best);

/// Once the job has gone to `chosen`: brings each started option's exploration budget up to date.
void note_choice(std::span<const Option> options, std::span<const Estimate> estimates,
                 std::size_t best, std::size_t chosen);

/// For a device that no one has described. The figures are stated in the manual.
EnergyModel default_energy(het_device_kind kind, unsigned units);
inline constexpr Watts default_machine_idle{30};

} // namespace het::core::policy
