// SPDX-License-Identifier: MIT
#include "policy/heft.hpp"

#include "policy/list_schedule.hpp"
#include "policy/refine.hpp"

#include <ranges>

namespace het::core::policy {
namespace {

constexpr Seconds never{HUGE_VAL};

/// By task and device: the least time from its finish there to the graph's, were no device ever
/// busy. This is PEFT's optimistic cost table (Arabnejad and Barbosa, 2014). With it a task doesn't
/// leave a device for a gain that the way back would cost, and a chain's plan is the best there is.
std::vector<Seconds> optimistic_costs(const TaskGraph &graph) {
    const std::size_t devices = graph.slots.size();
    std::vector<Seconds> tails(graph.tasks.size() * devices);
    std::vector<Seconds> from_start(devices);
    Order sorted = count_to(devices);
    for (std::size_t task = graph.tasks.size(); task-- > 0;) {
        for (std::size_t device = 0; device < devices; ++device) {
            const auto &cost = graph.tasks[task].costs[device];
            from_start[device] =
                cost ? cost->time + std::max(cost->write_back, tails[task * devices + device])
                     : never;
        }
        // Of many devices, only staying and the most promising are worth a look.
        constexpr std::size_t most_promising = 4;
        const auto promising = std::span(sorted).first(std::min(devices, most_promising));
        std::ranges::partial_sort(
            sorted, sorted.begin() + std::ssize(promising), {},
            [&](std::size_t each) { return std::pair(from_start[each], each); });
        for (const auto &[input, bytes] : graph.tasks[task].inputs) {
            for (std::size_t from = 0; from < devices; ++from) {
                Seconds least = from_start[from];
                for (const std::size_t to : promising) {
                    least = std::min(least, transfer(graph, from, to, bytes) + from_start[to]);
                }
                tails[input * devices + from] = std::max(tails[input * devices + from], least);
            }
        }
    }
    return tails;
}

/// Totals that no plan on `device` alone can beat, or nothing if it can't run every task.
std::optional<Schedule> least_alone(const TaskGraph &graph, std::size_t device) {
    constexpr double for_rounding = 1 - 1e-9;
    Schedule least;
    for (const auto &task : graph.tasks) {
        const auto &cost = task.costs[device];
        if (!cost) {
            return std::nullopt;
        }
        least.makespan += cost->time * for_rounding / (cost->wide ? 1 : graph.slots[device]);
        least.joules += cost->joules * for_rounding;
    }
    return least;
}

} // namespace

Schedule heft(const TaskGraph &graph) {
    check(graph);
    const Order devices = count_to(graph.slots.size());
    return by_start(
        ListScheduler(graph).run(by_rank(upward_ranks(graph, devices)), devices, end_of));
}

Schedule timed(const TaskGraph &graph, const Schedule &given) {
    check(graph);
    Order order;
    Order devices(graph.tasks.size());
    for (const Schedule::Entry &entry : given.entries) {
        order.push_back(entry.task);
        devices[entry.task] = entry.device;
    }
    Schedule result = ListScheduler(graph).run(
        order, count_to(graph.slots.size()), [&](const Assignment &assignment) {
            return std::pair(assignment.entry.device != devices[assignment.entry.task],
                             end_of(assignment));
        });
    const auto by_task = result.entries;
    std::ranges::transform(order, result.entries.begin(),
                           [&](std::size_t task) { return by_task[task]; });
    return result;
}

Schedule plan_graph(const TaskGraph &graph, Weights weights, Watts idle, double runs) {
    check(graph);
    const double per_second = weights.time + weights.energy * idle.value;
    const auto price = [&](Seconds time, Joules joules) {
        return std::pair(per_second * time.count() + weights.energy * joules.value, time);
    };
    // The last wins a tie, so those that move the least data come last.
    Schedule best{.makespan = never};
    const auto may_win = [&](Seconds time, Joules joules) {
        return best.makespan == never || price(time, joules) <= price(best.makespan, best.joules);
    };
    const auto consider = [&](Schedule plan) {
        if (may_win(plan.makespan, plan.joules)) {
            best = std::move(plan);
        }
    };

    const Order devices = count_to(graph.slots.size());
    const Order order = by_rank(upward_ranks(graph, devices));
    const auto consider_by = [&](auto score) {
        consider(ListScheduler(graph).run(order, devices, score));
    };
    const auto tails = optimistic_costs(graph);
    // A hop is counted once more, so that a task waits a little for its own device instead.
    const auto optimistic_finish = [&](const Assignment &assignment) {
        const Seconds tail =
            tails[assignment.entry.task * devices.size() + assignment.entry.device];
        return assignment.entry.finish + std::max(tail, assignment.cost->write_back) +
               assignment.handoff_latency;
    };
    consider_by(end_of);
    consider_by(optimistic_finish);
    constexpr double spent_on_planning = 0.02;
    if (auto quicker = refine(graph, best, best.makespan * (spent_on_planning * runs))) {
        consider(std::move(*quicker));
    }
    if (weights.energy > 0) {
        // Time is free until a task would hold up the best plan so far: slack is spent on saving
        // energy.
        consider_by([&, due = best.makespan](const Assignment &assignment) {
            return std::pair(
                price(std::max(optimistic_finish(assignment), due), assignment.cost->joules).first,
                optimistic_finish(assignment));
        });
        consider_by([&](const Assignment &assignment) {
            return price(optimistic_finish(assignment), assignment.cost->joules);
        });
        consider_by([&](const Assignment &assignment) {
            return std::pair(assignment.cost->joules, optimistic_finish(assignment));
        });
    }
    for (const std::size_t &device : devices | std::views::reverse) {
        const auto least = least_alone(graph, device);
        if (least && may_win(least->makespan, least->joules)) {
            const std::span alone(&device, 1);
            consider(ListScheduler(graph).run(by_rank(upward_ranks(graph, alone)), alone, end_of));
        }
    }
    return by_start(std::move(best));
}

} // namespace het::core::policy
