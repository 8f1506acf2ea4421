// SPDX-License-Identifier: MIT
#pragma once

#include "policy/heft.hpp"

#include <cmath>
#include <random>
#include <set>

namespace bench::sim {

/// A random graph in layers of about the root of its size. A task has up to four inputs from the
/// layer before. Its cost on each device is uniform within 50% of its mean, and an edge takes
/// `ratio` times a task's time on average.
inline het::core::policy::TaskGraph layered_graph(unsigned seed, std::size_t tasks,
                                                  std::size_t devices, double ratio) {
    using het::core::Seconds;
    using het::core::policy::TaskGraph;
    constexpr double mean_seconds = 1e-3;
    constexpr double seconds_per_byte = 1e-9;
    std::mt19937 random(seed);
    const auto between = [&](double low, double high) {
        return low + ((high - low) * static_cast<double>(random()) / std::mt19937::max());
    };
    TaskGraph graph{
        .links = {devices, std::vector(devices, TaskGraph::Link{{}, seconds_per_byte})}};
    for (std::size_t device = 0; device < devices; ++device) {
        graph.devices.push_back({.memory = device});
        graph.links[device][device] = {};
    }
    for (std::size_t previous = 0; graph.tasks.size() < tasks;) {
        const std::size_t first = graph.tasks.size();
        const auto width = static_cast<std::size_t>(between(1, 2 * std::sqrt(tasks)));
        while (graph.tasks.size() < std::min(first + width, tasks)) {
            TaskGraph::Task &task = graph.tasks.emplace_back();
            const double mean = between(0, 2 * mean_seconds);
            for (std::size_t device = 0; device < devices; ++device) {
                task.costs.emplace_back(TaskGraph::Cost{Seconds(mean * between(0.5, 1.5))});
            }
            std::set<std::size_t> inputs;
            for (auto count = first == 0 ? 0 : 1 + (random() % 4); count > 0; --count) {
                inputs.insert(previous + (random() % (first - previous)));
            }
            for (const std::size_t from : inputs) {
                const double seconds = between(0, 2 * ratio * mean_seconds);
                task.inputs.push_back({from, graph.data.size()});
                graph.data.push_back({seconds / seconds_per_byte});
            }
        }
        previous = first;
    }
    return graph;
}

} // namespace bench::sim
