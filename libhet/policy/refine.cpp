// SPDX-License-Identifier: MIT
// A list scheduler sees only the past. So the graph is planned backwards and forwards in turn, and
// each pass takes from the one before what is urgent, and where each task's consumers will be.
#include "policy/refine.hpp"

#include "policy/list_schedule.hpp"

#include <random>

namespace het::core::policy {
namespace {

/// About what a pass takes for each task or edge on each device.
constexpr Seconds step{25e-9};
constexpr Seconds max_budget{0.3};
constexpr double most_rounds = 400;

/// The graph with time running backwards. Task i becomes the i-th from the end.
TaskGraph mirror_of(const TaskGraph &graph) {
    const std::size_t last = graph.tasks.size() - 1;
    TaskGraph mirror{std::vector<TaskGraph::Task>(last + 1), graph.slots, graph.links};
    for (std::size_t from = 0; from < graph.links.size(); ++from) {
        for (std::size_t to = 0; to < graph.links.size(); ++to) {
            mirror.links[to][from] = graph.links[from][to];
        }
    }
    for (std::size_t task = 0; task <= last; ++task) {
        for (auto &cost : mirror.tasks[last - task].costs = graph.tasks[task].costs) {
            if (cost) {
                std::swap(cost->fetch, cost->write_back);
            }
        }
        for (const auto &[from, bytes] : graph.tasks[task].inputs) {
            mirror.tasks[last - from].inputs.push_back({last - task, bytes});
        }
    }
    return mirror;
}

/// What a pass adds to a task's finish when it compares devices.
struct PassWeights {
    double run_time;          ///< times the task's own time, which other tasks then lack
    double consumer_distance; ///< times the longest way to its consumers
    double order;             ///< how much of a task's own time counts towards its urgency
};

/// Plans one graph, given a schedule of the `other`, its mirror.
Schedule pass(const TaskGraph &planned, const TaskGraph &other, const Schedule &before,
              const PassWeights &weights) {
    const std::size_t last = planned.tasks.size() - 1;
    std::vector<Seconds> ranks(last + 1);
    for (const Schedule::Entry &entry : before.entries) {
        ranks[last - entry.task] =
            std::min(entry.start + ((entry.finish - entry.start) * weights.order), entry.finish);
    }
    const auto score = [&](const Assignment &assignment) {
        const auto &[task, device, start, finish] = assignment.entry;
        Seconds tail{};
        Seconds least_tail{};
        for (const auto &[consumer, bytes] : other.tasks[last - task].inputs) {
            const Schedule::Entry &next = before.entries[consumer];
            tail = std::max(tail, next.finish + transfer(planned, device, next.device, bytes));
            least_tail = std::max(least_tail, next.finish);
        }
        return end_of(assignment) + (assignment.cost->time * weights.run_time) +
               ((tail - least_tail) * weights.consumer_distance);
    };
    return ListScheduler(planned).run(by_rank(ranks), count_to(planned.slots.size()), score);
}

} // namespace

std::optional<Schedule> refine(const TaskGraph &graph, const Schedule &plan, Seconds budget) {
    std::size_t size = graph.tasks.size();
    for (const TaskGraph::Task &task : graph.tasks) {
        size += task.inputs.size();
    }
    const Seconds round = 2 * step * static_cast<double>((size + 1) * (graph.slots.size() + 2));
    const auto rounds =
        static_cast<unsigned>(std::min(std::min(budget, max_budget) / round, most_rounds));
    if (rounds == 0 || graph.tasks.size() < 2) {
        return std::nullopt;
    }
    const TaskGraph mirror = mirror_of(graph);
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): plans are to be repeatable
    const auto draw = [&] { return static_cast<double>(random()) / std::mt19937::max(); };
    std::optional<Schedule> best;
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
        const Seconds record = best ? best->makespan : plan.makespan;
        if (next.makespan < record) {
            best = next;
            proven = weights;
        }
        if (next.makespan < record * 1.02) {
            current = std::move(next);
        }
    }
    return best;
}

} // namespace het::core::policy
