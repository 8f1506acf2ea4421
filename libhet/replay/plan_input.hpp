// SPDX-License-Identifier: MIT
// What the planner is told about a recorded graph and the machine.
#pragma once

#include "device/topology.hpp"
#include "graph/recording.hpp"
#include "policy/cost.hpp"
#include "policy/heft.hpp"

namespace het::core {

/// What one node would take on one processor.
struct CostEstimate {
    DeviceBackend *backend = nullptr;
    Program *program = nullptr; ///< null if it hasn't been built
    Seconds run{};
    Joules joules;
    bool wide = true;
    bool is_trial = false; ///< `run` is only the best that it could be
};

/// What a copy between the host and one processor takes. Nothing, if that works in its memory.
struct TransferCost {
    policy::TaskGraph::Link up, down;
};

/// All that a plan is made from, taken under the context's lock.
struct PlanInput {
    std::vector<std::vector<CostEstimate>> estimates; ///< by node
    std::vector<TransferCost> transfers;              ///< by processor
    std::vector<unsigned> slots;                      ///< likewise
    std::vector<std::uint64_t> capacities;            ///< likewise
    policy::Objective objective;
};

/// What the host does to a buffer between replays.
struct Traffic {
    bool written = true, read = true;
};

/// `traffic` has an entry for each of the recording's buffers.
policy::TaskGraph graph_of(const Recording &recording, const PlanInput &input,
                           std::span<const Traffic> traffic);

} // namespace het::core
