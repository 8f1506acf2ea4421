// SPDX-License-Identifier: MIT
// A plan for a whole graph: where each task runs, and in which order.
#pragma once

#include "policy/energy.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace het::core::policy {

struct TaskGraph {
    struct Cost {
        Seconds time{}; ///< for which it holds one of the device's slots
        Joules joules;
        /// To bring inputs from outside the graph before it starts, and outputs there afterwards.
        Seconds fetch{}, write_back{};
        bool wide = true; ///< it takes all of the device's slots
    };
    struct Edge {
        std::size_t from = 0; ///< an earlier task
        std::uint64_t bytes = 0;
    };
    struct Task {
        /// By device; nothing where it can't run. At least one is set.
        std::vector<std::optional<Cost>> costs;
        std::vector<Edge> inputs;
        Seconds release{}; ///< it can't start sooner
    };
    struct Link {
        Seconds latency{};
        double seconds_per_byte = 0;
    };

    std::vector<Task> tasks;
    std::vector<unsigned> slots;          ///< by device: how many narrow tasks it runs at once
    std::vector<std::vector<Link>> links; ///< from device, to device; free to itself
};

struct Schedule {
    struct Entry {
        std::size_t task = 0, device = 0;
        Seconds start{}, finish{};
    };

    std::vector<Entry> entries; ///< by start; each comes after its inputs
    Seconds makespan{};
    Joules joules;
};

/// HEFT with insertion (Topcuoglu, Hariri and Wu, 2002), by time alone. A device's fetches follow
/// one another, as do its write-backs; neither holds a slot. Throws EINVAL for a malformed graph.
Schedule heft(const TaskGraph &graph);

/// The schedule of least cost that the planner finds. By time, it is never worse than heft() or
/// than any one device. `idle` is what the machine draws until the graph is done. It looks for
/// longer, up to about half a second, the more `runs` of the graph there are to pay for that.
Schedule plan_graph(const TaskGraph &graph, Weights weights, Watts idle, double runs = 1);

/// The tasks of `given`, in its order and on its devices, with their times filled in. One that
/// can't run there goes where it ends soonest.
Schedule timed(const TaskGraph &graph, const Schedule &given);

} // namespace het::core::policy
