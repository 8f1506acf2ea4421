// SPDX-License-Identifier: MIT
#include "policy/cost.hpp"

#include "policy/tuning.hpp"

#include <utility>

namespace het::core::policy {
namespace {

/// A short job meets sleeping threads and cold caches on a device that it hasn't used lately, so
/// only several runs in a row show what the device can do.
unsigned trial_runs(const Option &option, const Estimate &estimate, const Estimate &best) {
    constexpr double hopeless = 4;
    const double most = option.warms_up && estimate.cost < hopeless * best.cost ? 40 : 3;
    return static_cast<unsigned>(std::clamp(tuning::trial_time / estimate.finish(), 1.0, most));
}

double cost_of(const Objective &objective, Seconds time, Joules joules) {
    return (objective.weights.time * time.count()) + (objective.weights.energy * joules.value);
}

Watts above_idle(const EnergyModel &model, std::size_t state) {
    return std::max(model.states[state].power - model.idle, Watts{});
}

/// `run` is the time in that state.
Joules energy_in(const Option &option, std::size_t state, Seconds run, std::uint64_t bytes) {
    if (option.energy == nullptr) {
        return option.joules;
    }
    const EnergyModel &model = *option.energy;
    const Watts typical = above_idle(model, model.states.size() - 1);
    Watts power = above_idle(model, state);
    if (option.added_power) {
        power = *option.added_power * (typical.value > 0 ? power.value / typical.value : 1);
    }
    return (power * run * option.occupancy) +
           Joules{model.joules_per_byte * static_cast<double>(bytes)};
}

std::size_t fastest_state(const Option &option) {
    return option.energy != nullptr ? option.energy->states.size() - 1 : 0;
}

Estimate estimate_in(const Option &option, std::size_t state) {
    const Seconds fetch = longer(option.fetch.time - option.prepaid, {});
    Seconds run = option.run.time;
    if (state != fastest_state(option)) {
        run *= option.energy->states.back().capacity / option.energy->states[state].capacity;
    }
    return {.wait = option.start +
                    longer(longer(option.queue - fetch, option.link_queue), option.dispatch),
            .transfer = fetch + option.write_back.time,
            .run = run,
            .joules = energy_in(option, state, run, option.bytes),
            .state = state};
}

/// Finishing after `due` keeps the machine up for longer.
Estimate priced(const Objective &objective, Seconds due, Estimate estimate) {
    estimate.joules += objective.idle * longer(estimate.finish() - due, {});
    estimate.cost = cost_of(objective, estimate.finish(), estimate.joules);
    if (objective.deadline) {
        estimate.late = estimate.finish() > *objective.deadline;
        estimate.cost = estimate.late ? estimate.finish().count() : estimate.joules.value;
    }
    return estimate;
}

bool better(const Estimate &a, const Estimate &b) {
    if (a.late != b.late) {
        return b.late;
    }
    return a.cost != b.cost ? a.cost < b.cost : a.finish() < b.finish();
}

/// The cost of the job on an option that is started and idle.
double service_cost(const Objective &objective, const Option &option, Seconds transfer, Seconds run,
                    std::uint64_t bytes) {
    return cost_of_work(objective, option.dispatch + transfer + run, energy_of(option, run, bytes));
}

void add_regrets(const Objective &objective, std::span<const Option> options,
                 std::span<Estimate> estimates, std::size_t best) {
    const Option &winner = options[best];
    const double paid =
        service_cost(objective, winner, estimates[best].transfer, winner.run.time, winner.bytes);
    const double second = cost_of_delay(objective, Seconds(1));
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Option &option = options[index];
        Estimate &estimate = estimates[index];
        if (index == best) {
            continue;
        }
        // An option loses nothing while it is busier than the winner.
        const bool started = option.start == Seconds{};
        const double busy =
            cost_of_delay(objective, std::max(option.queue - winner.queue, Seconds{}));
        const Seconds fetch =
            started ? std::max(option.fetch.least - option.prepaid, Seconds{}) : Seconds{};
        const double hoped = service_cost(objective, option, fetch + option.write_back.least,
                                          option.run.least, started ? option.bytes : 0);
        estimate.regret =
            std::max(paid - hoped - busy, 0.0) + (started ? tuning::exploration_rate * paid : 0);

        if (!started && objective.weights.time > 0) {
            const double expected =
                service_cost(objective, option, estimate.transfer, option.run.time, option.bytes);
            estimate.clear_gain = expected * tuning::clear_speedup < paid ? paid - expected : 0;
        }
        const double resident =
            service_cost(objective, option, option.write_back.time, option.run.time, 0);
        if (second > 0) {
            estimate.data_regret = Seconds(std::max(paid - resident - busy, 0.0) / second);
        }
    }
}

} // namespace

Joules energy_of(const Option &option, Seconds run, std::uint64_t bytes) {
    return energy_in(option, fastest_state(option), run, bytes);
}

Seconds finish_of(const Option &option) {
    return estimate_in(option, fastest_state(option)).finish();
}

double cost_of_delay(const Objective &objective, Seconds delay) {
    return cost_of(objective, delay, objective.idle * delay);
}

std::size_t weigh(const Objective &objective, std::span<const Option> options,
                  std::span<Estimate> estimates) {
    Seconds soonest = Seconds::max();
    for (std::size_t index = 0; index < options.size(); ++index) {
        estimates[index] = estimate_in(options[index], fastest_state(options[index]));
        soonest = std::min(soonest, estimates[index].finish());
    }
    const Seconds due =
        std::max({soonest, objective.horizon, objective.deadline.value_or(Seconds{})});
    std::size_t best = 0;
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Option &option = options[index];
        Estimate &estimate = estimates[index] = priced(objective, due, estimates[index]);
        for (std::size_t state = 0; state < fastest_state(option) && option.energy->settable;
             ++state) {
            estimate =
                std::min(estimate, priced(objective, due, estimate_in(option, state)), better);
        }
        best = better(estimate, estimates[best]) ? index : best;
    }
    return best;
}

std::size_t cheapest(const Objective &objective, std::span<const Option> options,
                     std::span<Estimate> estimates) {
    const std::size_t best = weigh(objective, options, estimates);
    // A job with a deadline is no time for experiments.
    if (!objective.deadline) {
        add_regrets(objective, options, estimates, best);
    }
    return best;
}

std::size_t spare_successors(const Objective &objective, std::span<const Option> options,
                             std::size_t chosen) {
    if (objective.weights.time == 0 || objective.deadline) {
        return chosen;
    }
    const auto pace = [](const Option &option) {
        return std::max({option.run.time * option.occupancy, option.fetch.time, option.dispatch});
    };
    const Option &slow = options[chosen];
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Option &fast = options[index];
        if (fast.start == Seconds{} && pace(fast) < pace(slow) * tuning::least_critical_speed &&
            fast.queue - fast.held < slow.queue + (slow.run.time * tuning::critical_patience)) {
            return index;
        }
    }
    return chosen;
}

std::size_t pick(std::span<const Option> options, std::span<const Estimate> estimates,
                 std::size_t best) {
    std::size_t due = best;
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Option &option = options[index];
        if (option.exploration == nullptr || option.start != Seconds{} ||
            estimates[index].regret == 0) {
            continue;
        }
        const ExplorationBudget &exploration = *option.exploration;
        const unsigned runs = trial_runs(option, estimates[index], estimates[best]);
        if (exploration.runs > 0 && exploration.runs < runs) {
            return index;
        }
        // The first trials are had on credit, since they are the likeliest to pay.
        const unsigned charged = std::min(runs, 1U << std::min(exploration.trials, 8U));
        if (exploration.credit > (estimates[index].cost - estimates[best].cost) * charged) {
            due = index;
        }
    }
    return due;
}

void note_choice(std::span<const Option> options, std::span<const Estimate> estimates,
                 std::size_t best, std::size_t chosen) {
    for (std::size_t index = 0; index < options.size(); ++index) {
        ExplorationBudget *const exploration = options[index].exploration;
        if (exploration == nullptr || options[index].start != Seconds{}) {
            continue;
        }
        if (index != chosen) {
            exploration->credit += estimates[index].regret;
            exploration->trials += std::exchange(exploration->runs, 0) != 0 ? 1 : 0;
        } else if (chosen == best) {
            *exploration = {};
        } else {
            exploration->credit = 0;
            ++exploration->runs;
        }
    }
}

EnergyModel default_energy(het_device_kind kind, unsigned units) {
    const auto count = static_cast<double>(units);
    switch (kind) {
    case HET_DEVICE_CPU:
        return {.idle = {count}, .states = {{.power = {8 * count}}}};
    case HET_DEVICE_GPU:
        return {
            .idle = {0.8 * count}, .states = {{.power = {3 * count}}}, .joules_per_byte = 5e-10};
    case HET_DEVICE_ACCELERATOR:
        break;
    }
    return {.idle = {5}, .states = {{.power = {50}}}, .joules_per_byte = 5e-10};
}

} // namespace het::core::policy
