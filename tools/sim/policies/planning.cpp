// SPDX-License-Identifier: MIT
// Puts a scenario in the planners' terms, and carries out their plans.
#include "policies/policies.hpp"

namespace het::sim {
namespace {

using policy::TaskGraph;

/// A graph that is longer than libhet records, or has more costs than this, is planned in parts.
constexpr std::size_t most_costs = 1U << 22U;
constexpr Id jobs_in_a_part = 8192;

class Planner {
public:
    explicit Planner(const Scenario &scenario)
        : platform_(scenario.platform), workload_(scenario.workload), memories_(workload_.size()),
          first_readers_(workload_.data.size(), none) {
        for (const model::Device &from : platform_.devices) {
            graph_.slots.push_back(from.slots());
            auto &links = graph_.links.emplace_back();
            for (const model::Device &to : platform_.devices) {
                constexpr double sample = 0x1p30;
                const Seconds latency = platform_.copy_time(from.memory, to.memory, 0, false);
                const Seconds time = platform_.copy_time(from.memory, to.memory, sample, false);
                links.push_back({latency + to.dispatch, (time - latency).count() / sample});
            }
        }
    }

    /// The jobs from `first` up to `last`, given where earlier ones are.
    const TaskGraph &graph(Id first, Id last) {
        graph_.tasks.resize(last - first);
        for (Id job = first; job < last; ++job) {
            TaskGraph::Task &task = graph_.tasks[job - first];
            task.release = workload_.jobs[job].release;
            set_costs(workload_.task_of(job), task);
            add_copies(job, first, task);
        }
        return graph_;
    }

    void note(const Placement &placement) {
        memories_[placement.job] = platform_.devices[placement.device].memory;
    }

private:
    void set_costs(const Task &task, TaskGraph::Task &planned) {
        planned.costs.assign(platform_.devices.size(), std::nullopt);
        task.find_candidates(platform_, candidates_);
        for (const auto &[device, timing, time] : candidates_) {
            const Joules traffic{task.work.bytes * platform_.devices[device].path.joules_per_byte};
            planned.costs[device] = {
                .time = time, .joules = (timing.added * time) + traffic, .wide = task.work.wide};
        }
    }

    /// A copy between `memory` and each device.
    void charge(TaskGraph::Task &task, Seconds TaskGraph::Cost::*what, const Datum &datum,
                std::size_t memory) const {
        for (std::size_t device = 0; device < task.costs.size(); ++device) {
            const std::size_t own = platform_.devices[device].memory;
            if (auto &cost = task.costs[device]) {
                (*cost).*what +=
                    what == &TaskGraph::Cost::fetch
                        ? platform_.copy_time(memory, own, datum.bytes, datum.pageable)
                        : platform_.copy_time(own, memory, datum.bytes, datum.pageable);
            }
        }
    }

    void add_copies(Id job, Id first, TaskGraph::Task &task) {
        task.inputs.clear();
        for (const Need &need : workload_.needs[job]) {
            const Datum datum = need.datum != none ? workload_.data[need.datum] : Datum{};
            if (need.job != none && need.job >= first) {
                constexpr double most_bytes = 1e12;
                task.inputs.push_back({need.job - first, static_cast<std::uint64_t>(
                                                             std::min(datum.bytes, most_bytes))});
            } else if (need.datum != none &&
                       std::exchange(first_readers_[need.datum], job) == none) {
                charge(task, &TaskGraph::Cost::fetch, datum,
                       need.job != none ? memories_[need.job] : datum.home);
            }
        }
        // What comes from one job goes over one link.
        std::ranges::sort(task.inputs, {}, &TaskGraph::Edge::from);
        std::size_t kept = 0;
        for (const TaskGraph::Edge edge : task.inputs) {
            if (kept != 0 && task.inputs[kept - 1].from == edge.from) {
                task.inputs[kept - 1].bytes += edge.bytes;
            } else {
                task.inputs[kept++] = edge;
            }
        }
        task.inputs.resize(kept);
        for (const Id datum : workload_.outputs[job]) {
            if (workload_.data[datum].result) {
                charge(task, &TaskGraph::Cost::write_back, workload_.data[datum], host_memory);
            }
        }
    }

    const Platform &platform_;
    const Workload &workload_;
    TaskGraph graph_;
    std::vector<Candidate> candidates_;
    std::vector<std::size_t> memories_; ///< by job
    std::vector<Id> first_readers_;     ///< by datum
};

} // namespace

Watts idle_power(const Platform &platform) {
    Watts idle = platform.idle;
    for (const model::Device &device : platform.devices) {
        idle += device.energy.idle;
    }
    return idle;
}

Plan make_plan(const Scenario &scenario, Policy planner, policy::Weights weights, double runs) {
    const auto &[platform, workload] = scenario;
    const bool whole = workload.size() <= HET_MAX_RECORDED &&
                       workload.size() * platform.devices.size() <= most_costs;
    const auto schedule = [&](const TaskGraph &graph) {
        switch (planner) {
        case Policy::heft:
            return policy::heft(graph);
        case Policy::cpop:
            return cpop(graph);
        case Policy::greedy:
            return greedy(graph);
        default:
            return policy::plan_graph(graph, weights, idle_power(scenario.platform),
                                      whole ? runs : 0);
        }
    };
    Planner parts(scenario);
    Plan plan;
    plan.reserve(workload.size());
    while (plan.size() < workload.size()) {
        const auto first = static_cast<Id>(plan.size());
        const Id last = whole ? workload.size() : std::min(first + jobs_in_a_part, workload.size());
        for (const auto &entry : schedule(parts.graph(first, last)).entries) {
            plan.push_back({static_cast<Id>(first + entry.task), static_cast<Id>(entry.device),
                            platform.devices[entry.device].fastest()});
            parts.note(plan.back());
        }
    }
    return plan;
}

TaskGraph task_graph(const Scenario &scenario) {
    return Planner(scenario).graph(0, scenario.workload.size());
}

Run follow(const Scenario &scenario, const Plan &plan) {
    Engine engine(scenario);
    for (const Placement &placement : plan) {
        engine.place(placement);
    }
    while (engine.step()) {
    }
    return std::move(engine).finish();
}

Plan plan_of(const Scenario &scenario, const Run &run) {
    std::vector<const Span *> largest(scenario.workload.size());
    for (const Span &span : run.spans) {
        if (!span.copy && (largest[span.job] == nullptr || span.size > largest[span.job]->size)) {
            largest[span.job] = &span;
        }
    }
    Plan plan;
    for (const Span &span : run.spans) {
        if (!span.copy && largest[span.job] == &span) {
            plan.push_back({span.job, span.where, span.state});
        }
    }
    return plan;
}

Outcome simulate(const Scenario &scenario, const Options &options) {
    Policy chosen = options.policy;
    if (chosen == Policy::het) {
        chosen = scenario.workload.planned ? Policy::het_plan : Policy::het_queue;
    }
    if (chosen == Policy::search) {
        return search(scenario, options);
    }
    return {chosen, chosen == Policy::het_queue
                        ? run_queue(scenario, options.weights)
                        : follow(scenario, make_plan(scenario, chosen, options.weights))};
}

} // namespace het::sim
