// SPDX-License-Identifier: MIT
// Puts a scenario in the planners' terms, and carries out their plans.
#include "policies/policies.hpp"

namespace het::sim {
namespace {

using policy::TaskGraph;

/// A graph that is longer than libhet records, or has more costs than this, is planned in parts.
/// Higher limits take more memory, and with lower ones the planner sees less far ahead.
constexpr std::size_t most_costs = 1U << 22U;
constexpr Id jobs_in_a_part = 8192;

bool is_planned_whole(const Scenario &scenario) {
    const std::size_t jobs = scenario.workload.size();
    return jobs <= HET_MAX_RECORDED && jobs * scenario.platform.devices.size() <= most_costs;
}

TaskGraph::Link route(const Platform &platform, std::size_t from, std::size_t to) {
    TaskGraph::Link total;
    for (std::size_t end = to; end != from;) {
        const model::Link &link = platform.links[platform.last_link(from, end)];
        total.latency += link.path.latency;
        total.seconds_per_byte += 1 / link.bytes_per_s(false);
        total.pageable_seconds_per_byte += 1 / link.bytes_per_s(true);
        if (end == to) {
            total.queued = link.queued;
            total.via = link.from;
        }
        end = link.from;
    }
    return total;
}

/// Gives a workload to a planner, whole or in parts.
class Planner {
public:
    explicit Planner(const Scenario &scenario)
        : platform_(scenario.platform), workload_(scenario.workload),
          part_size_(is_planned_whole(scenario) ? workload_.size() : jobs_in_a_part) {
        for (const Datum &datum : workload_.data) {
            graph_.data.push_back(
                {datum.bytes, datum.pageable,
                 std::vector<std::size_t>(datum.producer == none ? 1 : 0, datum.home)});
        }
        for (const model::Device &device : platform_.devices) {
            graph_.devices.push_back(
                {device.slots(), device.memory, device.dispatch,
                 platform_.memories[device.memory].spill.value_or(TaskGraph::none)});
        }
        for (std::size_t from = 0; from < platform_.memories.size(); ++from) {
            auto &links = graph_.links.emplace_back();
            for (std::size_t to = 0; to < platform_.memories.size(); ++to) {
                links.push_back(route(platform_, from, to));
            }
        }
    }

    Plan run(const GraphPlanner &schedule) && {
        Plan plan;
        for (Id first = 0; first < workload_.size(); first += part_size_) {
            graph_.tasks.resize(std::min(part_size_, workload_.size() - first));
            for (Id job = first; TaskGraph::Task &task : graph_.tasks) {
                describe(job++, first, task);
            }
            for (const auto &entry : schedule(graph_).entries) {
                plan.push_back({static_cast<Id>(first + entry.task), static_cast<Id>(entry.device),
                                platform_.devices[entry.device].fastest()});
                note_holders(plan.back().job, graph_.devices[entry.device]);
            }
        }
        return plan;
    }

private:
    /// What a job needs from before the part that starts at `first` is fetched.
    void describe(Id job, Id first, TaskGraph::Task &planned) {
        const Task &task = workload_.task_of(job);
        planned.release = workload_.jobs[job].release;
        planned.inputs.clear();
        planned.fetches = planned.results = {};
        planned.costs.assign(platform_.devices.size(), std::nullopt);
        task.find_candidates(platform_, candidates_);
        for (const auto &[index, timing, time] : candidates_) {
            const model::Device &device = platform_.devices[index];
            const Joules traffic{task.work.bytes * device.path.joules_per_byte};
            planned.costs[index] = {time, (timing.added * time) + traffic, task.slots_on(device)};
        }
        for (const Need &need : workload_.needs[job]) {
            const std::size_t datum = need.datum != none ? need.datum : TaskGraph::none;
            if (need.job != none && need.job >= first) {
                planned.inputs.push_back({need.job - first, datum});
            } else if (need.datum != none) {
                planned.fetches.push_back(datum);
            }
        }
        for (const Id datum : workload_.outputs[job]) {
            if (workload_.data[datum].result) {
                planned.results.push_back(datum);
            }
        }
    }

    /// Later parts find the job's inputs and outputs in its device's memory.
    void note_holders(Id job, const TaskGraph::Device &device) {
        for (const Id datum : workload_.outputs[job]) {
            graph_.data[datum].memories = {device.memory};
        }
        for (const Need &need : workload_.needs[job]) {
            if (need.datum != none && workload_.data[need.datum].home != device.uncached &&
                std::ranges::count(graph_.data[need.datum].memories, device.memory) == 0) {
                graph_.data[need.datum].memories.push_back(device.memory);
            }
        }
    }

    const Platform &platform_;
    const Workload &workload_;
    Id part_size_;
    TaskGraph graph_;
    std::vector<Candidate> candidates_;
};

} // namespace

Watts idle_power(const Platform &platform) {
    Watts idle = platform.idle;
    for (const model::Device &device : platform.devices) {
        idle += device.energy.idle;
    }
    return idle;
}

Plan plan_with(const Scenario &scenario, const GraphPlanner &planner) {
    return Planner(scenario).run(planner);
}

Plan make_plan(const Scenario &scenario, Policy planner, policy::Weights weights, double runs) {
    return plan_with(scenario, [&](const TaskGraph &graph) {
        switch (planner) {
        case Policy::heft:
            return policy::heft(graph);
        case Policy::peft:
            return policy::peft(graph);
        case Policy::cpop:
            return cpop(graph);
        case Policy::greedy:
            return greedy(graph);
        default:
            return policy::plan_graph(graph, weights, idle_power(scenario.platform),
                                      is_planned_whole(scenario) ? runs : 0);
        }
    });
}

std::pair<Plan, Run> best_plan(const Scenario &scenario, policy::Weights weights) {
    std::pair<Plan, Run> best;
    std::pair least(HUGE_VAL, Seconds::max());
    const auto consider = [&](Plan plan) {
        Run run = follow(scenario, plan);
        if (const std::pair cost(cost_of({run.makespan, run.joules}, weights), run.makespan);
            cost < least) {
            least = cost;
            best = {std::move(plan), std::move(run)};
        }
    };
    // In parts there is no refining, so by time a third plan would gain too little for its cost.
    if (is_planned_whole(scenario) || weights.energy > 0) {
        consider(make_plan(scenario, Policy::het_plan, weights));
    }
    consider(make_plan(scenario, Policy::peft, weights));
    std::vector<double> bounds(scenario.platform.devices.size());
    consider(plan_with(scenario, [&](const TaskGraph &part) {
        std::ranges::transform(bounds,
                               single_device_bounds(part, weights, idle_power(scenario.platform)),
                               bounds.begin(), std::plus());
        return policy::heft(part);
    }));
    for (std::size_t device = 0; device < bounds.size(); ++device) {
        if (bounds[device] < least.first) {
            consider(plan_with(scenario,
                               [&](const TaskGraph &part) { return policy::heft(part, device); }));
        }
    }
    return best;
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
    switch (chosen) {
    case Policy::search:
        return search(scenario, options);
    case Policy::het_queue:
        return {chosen, run_queue(scenario, options.weights)};
    case Policy::het_plan:
        return {chosen, best_plan(scenario, options.weights).second};
    default:
        return {chosen, follow(scenario, make_plan(scenario, chosen, options.weights))};
    }
}

} // namespace het::sim
