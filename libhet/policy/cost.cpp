// SPDX-License-Identifier: MIT
#include "policy/cost.hpp"

namespace het::core::policy {
namespace {

/// Of all cost, this much goes to checking that the losing options still lose.
constexpr double upkeep = 0.002;

double cost_of(const Machine &machine, Seconds time, Joules joules) {
    return (machine.weights.time * time.count()) + (machine.weights.energy * joules.value);
}

/// The cost of the job on an option that is started and idle.
double service_cost(const Machine &machine, const Option &option, Seconds transfer, Seconds run,
                    std::uint64_t bytes) {
    return cost_of_delay(machine, option.dispatch + transfer + run) +
           cost_of(machine, {}, energy_of(*option.energy, run, option.occupancy, bytes));
}

void add_regrets(const Machine &machine, std::span<const Option> options,
                 std::span<Estimate> estimates, std::size_t best) {
    const Option &winner = options[best];
    const double paid =
        service_cost(machine, winner, estimates[best].transfer, winner.run.time, winner.bytes);
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Option &option = options[index];
        Estimate &estimate = estimates[index];
        if (index == best) {
            continue;
        }
        // An option that is started loses nothing while it is busier than the winner.
        const bool started = option.start == Seconds{};
        const double busy =
            cost_of_delay(machine, std::max(option.queue - winner.queue, Seconds{}));
        const Seconds fetch =
            started ? std::max(option.fetch.least - option.prepaid, Seconds{}) : Seconds{};
        const double hoped = service_cost(machine, option, fetch + option.write_back.least,
                                          option.run.least, started ? option.bytes : 0);
        estimate.regret = std::max(paid - hoped - busy, 0.0) + (started ? upkeep * paid : 0);

        const double resident =
            service_cost(machine, option, option.write_back.time, option.run.time, 0);
        const double second = cost_of_delay(machine, Seconds(1));
        if (second > 0) {
            estimate.data_regret = Seconds(std::max(paid - resident - busy, 0.0) / second);
        }
    }
}

} // namespace

Joules energy_of(const EnergyModel &model, Seconds run, double occupancy, std::uint64_t bytes) {
    const Watts added = std::max(model.states.back().power - model.idle, Watts{});
    return (added * run * occupancy) + Joules{model.joules_per_byte * static_cast<double>(bytes)};
}

double cost_of_delay(const Machine &machine, Seconds delay) {
    return cost_of(machine, delay, machine.idle * delay);
}

std::size_t cheapest(const Machine &machine, std::span<const Option> options,
                     std::span<Estimate> estimates) {
    Seconds soonest = Seconds::max();
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Option &option = options[index];
        const Seconds fetch = std::max(option.fetch.time - option.prepaid, Seconds{});
        estimates[index] = {
            .wait =
                option.start + std::max({option.queue - fetch, option.link_queue, option.dispatch}),
            .transfer = fetch + option.write_back.time,
            .run = option.run.time,
            .joules = energy_of(*option.energy, option.run.time, option.occupancy, option.bytes)};
        soonest = std::min(soonest, estimates[index].finish());
    }
    const Seconds due = std::max(soonest, machine.horizon);
    std::size_t best = 0;
    for (std::size_t index = 0; index < options.size(); ++index) {
        Estimate &estimate = estimates[index];
        estimate.joules += machine.idle * std::max(estimate.finish() - due, Seconds{});
        estimate.cost = cost_of(machine, estimate.finish(), estimate.joules);
        if (std::pair(estimate.cost, estimate.finish()) <
            std::pair(estimates[best].cost, estimates[best].finish())) {
            best = index;
        }
    }
    add_regrets(machine, options, estimates, best);
    return best;
}

std::size_t pick(std::span<const Option> options, std::span<const Estimate> estimates,
                 std::size_t best) {
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Option &option = options[index];
        if (index != best && option.start == Seconds{} && option.curiosity > 0 &&
            option.curiosity >= estimates[index].cost - estimates[best].cost) {
            return index;
        }
    }
    return best;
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
