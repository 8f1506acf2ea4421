// SPDX-License-Identifier: MIT
#include "runtime/plan.hpp"

#include "runtime/sequence.hpp"

#include <set>

namespace het::core {
namespace {

using policy::TaskGraph;

/// A longer job gains nothing by being fused, and its copies would no longer overlap with others.
constexpr Seconds worth_fusing{500e-6};

Seconds time_for(const TaskGraph::Link &link, std::span<const Recording::Part> parts,
                 std::span<const Traffic> traffic, bool Traffic::*moves) {
    Seconds time{};
    for (const auto &[buffer, bytes] : parts) {
        if (traffic[buffer].*moves) {
            time += link.latency + Seconds(link.seconds_per_byte * static_cast<double>(bytes));
        }
    }
    return time;
}

TaskGraph graph_of(const Recording &recording, const Survey &survey,
                   std::span<const Traffic> traffic) {
    const std::size_t devices = survey.slots.size();
    TaskGraph graph{.slots = survey.slots};
    for (std::size_t from = 0; from < devices; ++from) {
        auto &links = graph.links.emplace_back(devices);
        for (std::size_t to = 0; to < devices; ++to) {
            const auto &down = survey.tolls[from].down;
            const auto &up = survey.tolls[to].up;
            if (from != to) {
                links[to] = {down.latency + up.latency,
                             down.seconds_per_byte + up.seconds_per_byte};
            }
        }
    }
    for (const Recording::Node &node : recording.nodes()) {
        const auto &quotes = survey.quotes[graph.tasks.size()];
        TaskGraph::Task &task = graph.tasks.emplace_back();
        task.costs.resize(devices);
        for (const Quote &quote : quotes) {
            const std::size_t device = quote.route->processor->index;
            const Toll toll = quote.route->discrete() ? survey.tolls[device] : Toll{};
            task.costs[device] = {
                quote.run, quote.joules, time_for(toll.up, node.taken, traffic, &Traffic::written),
                time_for(toll.down, node.left, traffic, &Traffic::read), quote.wide};
        }
        // A job that no device can run fails when its turn comes, and says why.
        if (quotes.empty()) {
            task.costs.front().emplace();
        }
        for (const auto &input : node.inputs) {
            task.inputs.push_back({input.from, input.bytes});
        }
    }
    return graph;
}

const Quote *quote_on(std::span<const Quote> quotes, std::size_t device) {
    const auto found = std::ranges::find(
        quotes, device, [](const Quote &quote) { return quote.route->processor->index; });
    return found != quotes.end() ? &*found : nullptr;
}

/// Nodes that are being fused. They fail as one, so a node joins only if the failure of any node
/// outside would cancel all of them or none.
class Run {
public:
    Run(const Recording &recording, std::size_t first, std::uint64_t room)
        : recording_(recording), sources_(sources_of(first)), room_(room) {}

    /// Returns false if the node doesn't fit in.
    bool add(std::size_t node) {
        const auto sources = sources_of(node);
        const bool fed_by_run =
            std::ranges::any_of(recording_.nodes()[node].inputs, [&](const auto &input) {
                return input.carries_failure && members_.contains(input.from);
            });
        for (const Arg &arg : recording_.nodes()[node].task.args) {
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

void Plan::mark_runs(const Recording &recording, const Survey &survey,
                     std::vector<Choice> &choices) {
    // A job is fused only once it has run on its device alone, which shows how long it takes.
    std::vector<const Route *> before(choices.size());
    for (const Choice &choice : choices_) {
        before[choice.node] = choice.route;
    }
    std::unique_ptr<Run> run;
    const Route *previous = nullptr;
    for (Choice &choice : choices) {
        const Task &task = recording.nodes()[choice.node].task;
        const Route *const route = choice.route;
        const bool fusable =
            route != nullptr && route->discrete() && before[choice.node] == route &&
            choice.program != nullptr && choice.program->fusable() && task.slice.items() != 0 &&
            quote_on(survey.quotes[choice.node], route->processor->index)->run < worth_fusing;
        choice.joins = fusable && run && route == previous && run->add(choice.node);
        if (!choice.joins) {
            run.reset();
        }
        if (!choice.joins && fusable) {
            run = std::make_unique<Run>(recording, choice.node,
                                        survey.capacities[route->processor->index] / 2);
            run->add(choice.node);
        }
        previous = route;
    }
}

void Plan::add_step(const Recording &recording, std::span<const Choice> run,
                    std::vector<std::size_t> &step_of) {
    Step step;
    std::vector<Sequence::Member> members;
    for (const Choice &choice : run) {
        const Recording::Node &node = recording.nodes()[choice.node];
        members.push_back({&node.task, choice.program});
        step_of[choice.node] = steps_.size();
        for (const std::size_t earlier : node.after) {
            if (step_of[earlier] != steps_.size()) {
                step.after.push_back(step_of[earlier]);
            }
        }
    }
    Task task = run.size() > 1 ? Sequence::fuse(members) : *members.front().task;
    task.planned = run.front().route;
    if (task.sequence) {
        task.target = &run.front().route->target;
    }
    step.form = std::make_shared<Form>(task);
    step.kernel = task.kernel;
    step.values = values_of(task.sequence ? task.args : members.front().task->args);
    steps_.push_back(std::move(step));
}

void Plan::revise(const Recording &recording, const Survey &survey,
                  std::span<const Traffic> traffic, double runs) {
    const TaskGraph graph = graph_of(recording, survey, traffic);
    const policy::Schedule schedule =
        imposed_ ? policy::timed(graph, *imposed_)
                 : policy::plan_graph(graph, survey.machine.weights, survey.machine.idle, runs);
    makespan_ = schedule.makespan;
    std::vector<Choice> choices;
    for (const auto &entry : schedule.entries) {
        const Quote *const quote = quote_on(survey.quotes[entry.task], entry.device);
        choices.push_back(quote != nullptr ? Choice{entry.task, quote->route, quote->program}
                                           : Choice{entry.task});
    }
    // On one device the order makes no odds, and the program's own doesn't change with the times.
    if (std::ranges::adjacent_find(choices, std::not_equal_to(), &Choice::route) == choices.end()) {
        std::ranges::sort(choices, {}, &Choice::node);
    }
    mark_runs(recording, survey, choices);
    if (choices == choices_) {
        return;
    }
    steps_.clear();
    routes_.clear();
    choices_.clear();
    std::vector<std::size_t> step_of(choices.size());
    for (auto first = choices.begin(); first != choices.end();) {
        const auto last = std::ranges::find(first + 1, choices.end(), false, &Choice::joins);
        add_step(recording, {first, last}, step_of);
        if (first->route != nullptr && std::ranges::count(routes_, first->route) == 0) {
            routes_.push_back(first->route);
        }
        first = last;
    }
    choices_ = std::move(choices);
}

} // namespace het::core
