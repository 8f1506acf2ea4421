// SPDX-License-Identifier: MIT
#include "replay/replay_plan.hpp"

#include "exec/fused_launch.hpp"

#include <set>

namespace het::core {
namespace {

const CostEstimate *estimate_on(std::span<const CostEstimate> estimates, std::size_t device) {
    const auto found = std::ranges::find(estimates, device, [](const CostEstimate &estimate) {
        return estimate.backend->processor->index;
    });
    return found != estimates.end() ? &*found : nullptr;
}

/// Nodes that are being fused. They fail as one, so a node joins only if the failure of any node
/// outside would cancel all of them or none.
class FusedRun {
public:
    FusedRun(const Recording &recording, std::size_t first, std::uint64_t room)
        : recording_(recording), sources_(sources_of(first)), room_(room) {}

    /// Returns false if the node doesn't fit in.
    bool add(std::size_t node) {
        const auto sources = sources_of(node);
        const bool fed_by_run =
            std::ranges::any_of(recording_.nodes()[node].inputs, [&](const auto &input) {
                return input.carries_failure && members_.contains(input.from);
            });
        for (const Arg &arg : recording_.nodes()[node].desc.args) {
            if (arg.buffer && buffers_.insert(arg.buffer.get()).second) {
                bytes_ += shape_for(arg.buffer->shape(), arg.buffer->shape().whole()).bytes();
            }
        }
        members_.insert(node);
        return bytes_ <= room_ &&
               (fed_by_run ? std::ranges::includes(sources_, sources) : sources == sources_);
    }

private:
    [[nodiscard]] std::vector<std::size_t> sources_of(std::size_t node) const {
        std::vector<std::size_t> sources;
        for (const auto &input : recording_.nodes()[node].inputs) {
            if (input.carries_failure && !members_.contains(input.from)) {
                sources.push_back(input.from);
            }
        }
        return sources;
    }

    const Recording &recording_;
    std::set<std::size_t> members_;
    std::vector<std::size_t> sources_;
    std::set<const Buffer *> buffers_;
    std::uint64_t bytes_ = 0;
    std::uint64_t room_;
};

} // namespace

void ReplayPlan::mark_runs(const Recording &recording, const PlanInput &input,
                           std::vector<Choice> &choices) {
    // A job is fused only once it has run on its device alone, which shows how long it takes.
    std::vector<const DeviceBackend *> before(choices.size());
    for (const Choice &choice : choices_) {
        before[choice.node] = choice.backend;
    }
    std::unique_ptr<FusedRun> run;
    const DeviceBackend *previous = nullptr;
    for (Choice &choice : choices) {
        const JobDesc &desc = recording.nodes()[choice.node].desc;
        const DeviceBackend *const backend = choice.backend;
        const bool fusable =
            backend != nullptr && backend->discrete() && before[choice.node] == backend &&
            choice.program != nullptr && choice.program->fusable() && desc.slice.items() != 0 &&
            estimate_on(input.estimates[choice.node], backend->processor->index)->run <
                tuning::worth_fusing;
        choice.joins = fusable && run && backend == previous && run->add(choice.node);
        if (!choice.joins) {
            run.reset();
        }
        if (!choice.joins && fusable) {
            run = std::make_unique<FusedRun>(recording, choice.node,
                                             input.capacities[backend->processor->index] / 2);
            run->add(choice.node);
        }
        previous = backend;
    }
}

void ReplayPlan::add_step(const Recording &recording, std::span<const Choice> run,
                          std::vector<std::size_t> &step_of) {
    Step step;
    std::vector<FusedLaunch::Member> members;
    for (const Choice &choice : run) {
        const Recording::Node &node = recording.nodes()[choice.node];
        members.push_back({&node.desc, choice.program});
        step_of[choice.node] = steps_.size();
        for (const std::size_t earlier : node.after) {
            if (step_of[earlier] != steps_.size()) {
                step.after.push_back(step_of[earlier]);
            }
        }
    }
    JobDesc desc = run.size() > 1 ? FusedLaunch::fuse(members) : *members.front().desc;
    if (const DeviceBackend *const backend = run.front().backend) {
        desc.planned = backend->id;
        desc.affinity = desc.fused ? backend->handle.affinity() : desc.affinity;
    }
    step.templ = std::make_shared<PlacedTemplate>(desc);
    step.kernel = desc.kernel;
    step.values = values_of(desc.fused ? desc.args : members.front().desc->args);
    steps_.push_back(std::move(step));
}

void ReplayPlan::revise(const Recording &recording, const PlanInput &input,
                        std::span<const Traffic> traffic, double runs) {
    const policy::TaskGraph graph = graph_of(recording, input, traffic);
    const policy::Schedule schedule =
        imposed_ ? policy::timed(graph, *imposed_)
                 : policy::plan_graph(graph, input.objective.weights, input.objective.idle, runs);
    makespan_ = schedule.makespan;
    has_trial_ = false;
    std::vector<Choice> choices;
    for (const auto &entry : schedule.entries) {
        const CostEstimate *const estimate = estimate_on(input.estimates[entry.task], entry.device);
        has_trial_ = has_trial_ || (estimate != nullptr && estimate->is_trial);
        choices.push_back(estimate != nullptr
                              ? Choice{entry.task, estimate->backend, estimate->program}
                              : Choice{entry.task});
    }
    // On one device the order makes no odds, and the program's own doesn't change with the times.
    if (std::ranges::adjacent_find(choices, std::not_equal_to(), &Choice::backend) ==
        choices.end()) {
        std::ranges::sort(choices, {}, &Choice::node);
    }
    mark_runs(recording, input, choices);
    if (choices == choices_) {
        return;
    }
    steps_.clear();
    backends_.clear();
    choices_.clear();
    std::vector<std::size_t> step_of(choices.size());
    for (auto first = choices.begin(); first != choices.end();) {
        const auto last = std::ranges::find(first + 1, choices.end(), false, &Choice::joins);
        add_step(recording, {first, last}, step_of);
        if (first->backend != nullptr && std::ranges::count(backends_, first->backend) == 0) {
            backends_.push_back(first->backend);
        }
        first = last;
    }
    choices_ = std::move(choices);
}

} // namespace het::core
