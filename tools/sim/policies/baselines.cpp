// SPDX-License-Identifier: MIT
#include "policies/policies.hpp"
#include "policy/list_schedule.hpp"

namespace het::sim {
namespace {

using policy::Order;
using policy::TaskGraph;

/// The highest priority first, of the tasks whose inputs have had their turn.
Order by_priority(const TaskGraph &graph, const std::vector<Order> &successors,
                  std::span<const Seconds> priorities) {
    std::priority_queue<std::pair<float, std::size_t>> ready;
    const auto add = [&](std::size_t task) {
        ready.emplace(static_cast<float>(priorities[task].count()), ~task);
    };
    std::vector<std::size_t> waiting;
    for (const TaskGraph::Task &task : graph.tasks) {
        if (task.inputs.empty()) {
            add(waiting.size());
        }
        waiting.push_back(task.inputs.size());
    }
    Order order;
    while (!ready.empty()) {
        order.push_back(~ready.top().second);
        ready.pop();
        for (const std::size_t next : successors[order.back()]) {
            if (--waiting[next] == 0) {
                add(next);
            }
        }
    }
    return order;
}

} // namespace

policy::Schedule cpop(const TaskGraph &graph) {
    policy::check(graph);
    const Order devices = policy::count_to(graph.slots.size());
    const auto link = policy::mean_link(graph, devices);
    std::vector<Seconds> priorities = policy::upward_ranks(graph, devices);
    std::vector<Seconds> earliest_ends(graph.tasks.size());
    std::vector<Order> successors(graph.tasks.size());
    for (std::size_t task = 0; task < graph.tasks.size(); ++task) {
        Seconds downward{};
        for (const auto &[from, bytes] : graph.tasks[task].inputs) {
            downward = std::max(downward, earliest_ends[from] + policy::transfer(link, bytes));
            successors[from].push_back(task);
        }
        priorities[task] += downward;
        earliest_ends[task] = downward + policy::mean_time(graph.tasks[task], devices);
    }
    const Order order = by_priority(graph, successors, priorities);

    std::vector<bool> critical(graph.tasks.size());
    std::vector<Seconds> path_times(devices.size());
    for (std::span<const std::size_t> next = std::span(order).first(order.empty() ? 0 : 1);
         !next.empty();) {
        const std::size_t task =
            std::ranges::max(next, {}, [&](std::size_t each) { return priorities[each]; });
        critical[task] = true;
        for (const std::size_t device : devices) {
            const auto &cost = graph.tasks[task].costs[device];
            path_times[device] += cost ? cost->time : Seconds(model::unlimited);
        }
        next = successors[task];
    }
    const auto chosen =
        static_cast<std::size_t>(std::ranges::min_element(path_times) - path_times.begin());
    return policy::by_start(
        policy::ListScheduler(graph).run(order, devices, [&](const policy::Assignment &assignment) {
            return std::pair(critical[assignment.entry.task] && assignment.entry.device != chosen,
                             policy::end_of(assignment));
        }));
}

policy::Schedule greedy(const TaskGraph &graph) {
    policy::check(graph);
    return policy::by_start(policy::ListScheduler(graph).run(policy::count_to(graph.tasks.size()),
                                                             policy::count_to(graph.slots.size()),
                                                             policy::end_of));
}

} // namespace het::sim
