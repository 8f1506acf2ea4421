// SPDX-License-Identifier: MIT
#include "policies/policies.hpp"
#include "policy/list_schedule.hpp"

namespace het::sim {

using policy::Order;
using policy::TaskGraph;

policy::Schedule cpop(const TaskGraph &graph) {
    policy::check(graph);
    const Order devices = policy::count_to(graph.devices.size());
    const auto link = policy::mean_link(graph, devices);
    std::vector<Seconds> priorities = policy::upward_ranks(graph, devices);
    std::vector<Seconds> earliest_ends(graph.tasks.size());
    for (std::size_t task = 0; task < graph.tasks.size(); ++task) {
        Seconds downward{};
        for (const auto &[from, datum] : graph.tasks[task].inputs) {
            downward = std::max(downward, earliest_ends[from] + copy_time(graph, link, datum));
        }
        priorities[task] += downward;
        earliest_ends[task] = downward + policy::mean_time(graph.tasks[task], devices);
    }
    const auto successors = successors_of(graph, *std::pmr::get_default_resource());
    const Order order = by_rank(graph, priorities);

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
    return policy::ListScheduler(graph).run(order, devices, [&](const policy::Assignment &each) {
        return std::pair(critical[each.entry.task] && each.entry.device != chosen, each.end);
    });
}

policy::Schedule greedy(const TaskGraph &graph) {
    policy::check(graph);
    return policy::ListScheduler(graph).run(policy::count_to(graph.tasks.size()),
                                            policy::count_to(graph.devices.size()));
}

} // namespace het::sim
