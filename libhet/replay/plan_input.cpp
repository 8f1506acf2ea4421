// SPDX-License-Identifier: MIT
#include "replay/plan_input.hpp"

namespace het::core {
namespace {

using policy::TaskGraph;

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

} // namespace

TaskGraph graph_of(const Recording &recording, const PlanInput &input,
                   std::span<const Traffic> traffic) {
    const std::size_t devices = input.slots.size();
    TaskGraph graph{.slots = input.slots};
    for (std::size_t from = 0; from < devices; ++from) {
        auto &links = graph.links.emplace_back(devices);
        for (std::size_t to = 0; to < devices; ++to) {
            const auto &down = input.transfers[from].down;
            const auto &up = input.transfers[to].up;
            if (from != to) {
                links[to] = {down.latency + up.latency,
                             down.seconds_per_byte + up.seconds_per_byte};
            }
        }
    }
    for (const Recording::Node &node : recording.nodes()) {
        const auto &estimates = input.estimates[graph.tasks.size()];
        TaskGraph::Task &task = graph.tasks.emplace_back();
        task.costs.resize(devices);
        for (const CostEstimate &estimate : estimates) {
            const std::size_t device = estimate.backend->processor->index;
            const TransferCost transfer =
                estimate.backend->discrete() ? input.transfers[device] : TransferCost{};
            task.costs[device] = {estimate.run, estimate.joules,
                                  time_for(transfer.up, node.taken, traffic, &Traffic::written),
                                  time_for(transfer.down, node.left, traffic, &Traffic::read),
                                  estimate.wide};
        }
        // A job that no device can run fails when its turn comes, and says why.
        if (estimates.empty()) {
            task.costs.front().emplace();
        }
        for (const auto &input : node.inputs) {
            task.inputs.push_back({input.from, input.bytes});
        }
    }
    return graph;
}

} // namespace het::core
