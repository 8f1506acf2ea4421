// SPDX-License-Identifier: MIT
// Forward-backward improvement. A list scheduler sees only the past, so the graph is planned
// backwards and forwards in turn. Each pass takes from the one before which tasks are urgent, and
// where each task's consumers will be.
#include "policy/list_schedule.hpp"

#include <random>

namespace het::core::policy {
namespace {

/// The graph with time running backwards, in which task i is the i-th from the end. Readers can't
/// share a copy in reverse, so each gets its own, and these don't queue.
TaskGraph mirror_of(const TaskGraph &graph) {
    const std::size_t last = graph.tasks.size() - 1;
    TaskGraph mirror{std::vector<TaskGraph::Task>(last + 1), {}, graph.devices, graph.links};
    for (std::size_t from = 0; from < graph.links.size(); ++from) {
        for (std::size_t to = 0; to < graph.links.size(); ++to) {
            const TaskGraph::Link &link = graph.links[from][to];
            mirror.links[to][from] = {link.latency, link.seconds_per_byte,
                                      link.pageable_seconds_per_byte};
        }
    }
    const auto clone = [&](std::size_t datum, Order memories = {}) {
        if (datum == TaskGraph::none) {
            return datum;
        }
        mirror.data.emplace_back(graph.data[datum]).memories = std::move(memories);
        return mirror.data.size() - 1;
    };
    for (std::size_t index = last + 1; const TaskGraph::Task &task : graph.tasks) {
        TaskGraph::Task &image = mirror.tasks[--index];
        image.costs = task.costs;
        for (const auto &[from, datum] : task.inputs) {
            mirror.tasks[last - from].inputs.push_back({index, clone(datum)});
        }
        for (const std::size_t datum : task.fetches) {
            image.results.push_back(clone(datum));
        }
        for (const std::size_t datum : task.results) {
            image.fetches.push_back(clone(datum, {0}));
        }
    }
    return mirror;
}

/// How one pass ranks tasks, and what it adds to a task's end when it compares devices.
struct PassWeights {
    double run_time;          ///< times the task's own time, which other tasks then lack
    double consumer_distance; ///< times the delay that copies to its consumers would add
    double urgency;           ///< how much of a task's own time counts towards its rank
};

/// Plans one graph, given a schedule of the `other`, its mirror.
Schedule pass(const TaskGraph &planned, const TaskGraph &other, const Schedule &previous,
              const PassWeights &weights) {
    const std::size_t last = planned.tasks.size() - 1;
    std::vector<Schedule::Entry> before(last + 1);
    std::vector<Seconds> ranks(last + 1);
    for (const Schedule::Entry &entry : previous.entries) {
        before[entry.task] = entry;
        ranks[last - entry.task] = entry.start + ((entry.finish - entry.start) * weights.urgency);
    }
    const auto score = [&](const Assignment &each) {
        Seconds tail{};
        Seconds least_tail{};
        for (const auto &[consumer, datum] : other.tasks[last - each.entry.task].inputs) {
            const Schedule::Entry &next = before[consumer];
            tail = std::max(tail,
                            next.finish + edge_time(other, next.device, each.entry.device, datum));
            least_tail = std::max(least_tail, next.finish);
        }
        return each.end + (each.cost->time * weights.run_time) +
               ((tail - least_tail) * weights.consumer_distance);
    };
    return ListScheduler(planned).run(by_rank(planned, ranks), count_to(planned.devices.size()),
                                      score);
}

} // namespace

Schedule refine(const TaskGraph &graph, Schedule plan, Seconds budget) {
    std::size_t size = graph.tasks.size();
    for (const TaskGraph::Task &task : graph.tasks) {
        size += task.inputs.size() + task.fetches.size() + task.results.size();
    }
    const Seconds round =
        2 * tuning::refine_step_time * static_cast<double>((size + 1) * (graph.devices.size() + 2));
    const auto rounds = static_cast<unsigned>(
        std::min(tuning::refine_max_rounds, std::min(tuning::refine_max_budget, budget) / round));
    if (rounds == 0 || graph.tasks.size() < 2) {
        return plan;
    }
    const TaskGraph mirror = mirror_of(graph);
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): plans are to be repeatable
    const auto draw = [&] { return static_cast<double>(random()) / std::mt19937::max(); };
    Schedule current = plan;
    PassWeights proven{1, 0.5, 1};
    for (unsigned index = 0; index < rounds; ++index) {
        // The first rounds range widely, and later ones mostly stay near what has worked.
        PassWeights weights{0.1 * std::pow(200, draw()), draw(), draw()};
        if (index > 8 && draw() < 0.6) {
            weights.run_time = proven.run_time * (0.7 + (0.7 * draw()));
            weights.consumer_distance =
                std::clamp(proven.consumer_distance + (0.3 * (draw() - 0.5)), 0.0, 1.0);
        }
        Schedule next = pass(graph, mirror, pass(mirror, graph, current, weights), weights);
        if (next.makespan < plan.makespan) {
            plan = next;
            proven = weights;
        }
        if (next.makespan < plan.makespan * tuning::refine_accepted_loss) {
            current = std::move(next);
        }
    }
    return plan;
}

} // namespace het::core::policy
