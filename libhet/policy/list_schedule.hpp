// SPDX-License-Identifier: MIT
// What planners are made of: ranks, and the placing of tasks one by one.
#pragma once

#include "base/error.hpp"
#include "policy/heft.hpp"
#include "policy/occupancy.hpp"

#include <cmath>
#include <span>

namespace het::core::policy {

using Order = std::vector<std::size_t>;

/// Throws EINVAL for a malformed graph.
void check(const TaskGraph &graph);

inline Seconds transfer(const TaskGraph::Link &link, std::uint64_t bytes) {
    return link.latency + Seconds(link.seconds_per_byte * static_cast<double>(bytes));
}

inline Seconds transfer(const TaskGraph &graph, std::size_t from, std::size_t to,
                        std::uint64_t bytes) {
    return from == to ? Seconds() : transfer(graph.links[from][to], bytes);
}

Order count_to(std::size_t count);
TaskGraph::Link mean_link(const TaskGraph &graph, std::span<const std::size_t> devices);
/// Over those of `devices` that can run it.
Seconds mean_time(const TaskGraph::Task &task, std::span<const std::size_t> devices);

/// By task: the longest way from its start to the end, at the mean costs of `devices`.
std::vector<Seconds> upward_ranks(const TaskGraph &graph, std::span<const std::size_t> devices);
/// The highest first. No task may outrank its inputs, and they win a tie.
Order by_rank(std::span<const Seconds> ranks);

Schedule by_start(Schedule schedule);

/// What a task on one device would come to.
struct Assignment {
    Schedule::Entry entry;
    const TaskGraph::Cost *cost = nullptr;
    Seconds handoff_latency{}; ///< the latencies of its inputs from other devices
    unsigned remote_inputs = 0;
};

inline constexpr auto end_of = [](const Assignment &assignment) {
    return assignment.entry.finish + assignment.cost->write_back;
};

/// Places tasks one by one. Each device fetches one thing at a time, and so it writes back.
class ListScheduler {
public:
    explicit ListScheduler(const TaskGraph &graph);

    /// Gives each task to that of `devices` whose Assignment has the least `score`, or in a tie has
    /// the most of its inputs. A later start must not score less. The entries are left by task.
    template <class Score>
    Schedule run(const Order &order, std::span<const std::size_t> devices, Score score) && {
        Joules joules;
        for (const std::size_t task : order) {
            Assignment best;
            std::pair<decltype(score(best)), unsigned> least;
            const auto wins = [&](const Assignment &assignment) {
                return best.cost == nullptr ||
                       std::pair(score(assignment), assignment.remote_inputs) < least;
            };
            for (const std::size_t device : devices) {
                const auto &cost = graph_.tasks[task].costs[device];
                if (!cost) {
                    continue;
                }
                // Finding a gap takes longest, and is of no use if the best case loses.
                if (Assignment assignment = at_best(task, device, *cost);
                    wins(assignment) && wins(fit(assignment))) {
                    best = assignment;
                    least = {score(best), best.remote_inputs};
                }
            }
            if (best.cost == nullptr) {
                throw Error(EINVAL, "none of the devices can run task {}", task);
            }
            entries_[task] = best.entry;
            busy_[best.entry.device].take(best.entry.start, best.cost->time, best.cost->wide);
            fetched_[best.entry.device] += best.cost->fetch;
            joules += best.cost->joules;
        }
        const Seconds end = makespan();
        return {std::move(entries_), end, joules};
    }

private:
    /// Were the device free.
    [[nodiscard]] Assignment at_best(std::size_t task, std::size_t device,
                                     const TaskGraph::Cost &cost) const {
        Assignment assignment{.cost = &cost};
        Seconds ready =
            std::max(graph_.tasks[task].release,
                     cost.fetch > Seconds() ? fetched_[device] + cost.fetch : Seconds());
        for (const auto &[from, bytes] : graph_.tasks[task].inputs) {
            const Schedule::Entry &input = entries_[from];
            ready = std::max(ready, input.finish + transfer(graph_, input.device, device, bytes));
            assignment.handoff_latency += transfer(graph_, input.device, device, 0);
            assignment.remote_inputs += input.device != device ? 1 : 0;
        }
        assignment.entry = {task, device, ready, ready + cost.time};
        return assignment;
    }

    Assignment &fit(Assignment &assignment) const {
        Schedule::Entry &entry = assignment.entry;
        entry.start = busy_[entry.device].first_fit(entry.start, assignment.cost->time,
                                                    assignment.cost->wide);
        entry.finish = entry.start + assignment.cost->time;
        return assignment;
    }

    [[nodiscard]] Seconds makespan() const;

    const TaskGraph &graph_;
    std::vector<Occupancy> busy_;
    std::vector<Seconds> fetched_; ///< by device: when it has all that it was to fetch so far
    std::vector<Schedule::Entry> entries_; ///< by task
};

} // namespace het::core::policy
