// SPDX-License-Identifier: MIT
// How a recorded graph is to run: where each job goes, in which order, and which go as one.
#pragma once

#include "graph/recording.hpp"
#include "policy/heft.hpp"
#include "runtime/offers.hpp"

namespace het::core {

/// A processor's terms for one node.
struct Quote {
    Route *route = nullptr;
    Program *program = nullptr; ///< null if it hasn't been built
    Seconds run{};
    Joules joules;
    bool wide = true;
};

/// What a copy between the host and one processor takes. Nothing, if that works in its memory.
struct Toll {
    policy::TaskGraph::Link up, down;
};

/// All that a plan is made from, taken under the runtime's lock.
struct Survey {
    std::vector<std::vector<Quote>> quotes; ///< by node
    std::vector<Toll> tolls;                ///< by processor
    std::vector<unsigned> slots;            ///< likewise
    std::vector<std::uint64_t> capacities;  ///< likewise
    policy::Machine machine;
};

/// What the host does to a buffer between replays.
struct Traffic {
    bool written = true, read = true;
};

class Plan {
public:
    /// One job of a replay.
    struct Step {
        std::shared_ptr<Form> form;
        std::shared_ptr<const Kernel> kernel;
        std::vector<Value> values; ///< they point into the recording
        std::vector<std::size_t> after;
    };

    /// Plans anew. If it all comes out as before, the steps stay, and with them the devices'
    /// graphs.
    /// It may be expected to be replayed `runs` times.
    void revise(const Recording &recording, const Survey &survey, std::span<const Traffic> traffic,
                double runs);
    /// Later revisions keep to this order and these processors.
    void impose(std::optional<policy::Schedule> schedule) { imposed_ = std::move(schedule); }

    [[nodiscard]] std::span<const Step> steps() const { return steps_; }
    [[nodiscard]] std::span<const Route *const> routes() const { return routes_; }
    [[nodiscard]] Seconds makespan() const { return makespan_; }

private:
    struct Choice {
        std::size_t node = 0;
        Route *route = nullptr;
        Program *program = nullptr;
        bool joins = false; ///< it is fused with the one before

        friend bool operator==(const Choice &, const Choice &) = default;
    };

    void mark_runs(const Recording &recording, const Survey &survey, std::vector<Choice> &choices);
    void add_step(const Recording &recording, std::span<const Choice> run,
                  std::vector<std::size_t> &step_of);

    std::optional<policy::Schedule> imposed_;
    std::vector<Choice> choices_;
    std::vector<Step> steps_;
    std::vector<const Route *> routes_;
    Seconds makespan_{};
};

/// A recording, and what its replays have learned.
struct Graph {
    /// How one of the recording's buffers stood at the latest replay.
    struct Seen {
        const Buffer *buffer = nullptr;
        std::uint64_t host_writes = 0, host_reads = 0;
    };

    explicit Graph(Recording closed)
        : recording(std::move(closed)), seen(recording.buffers().size()) {}

    const Recording recording;
    std::mutex mutex; ///< protects all below; taken before the runtime's lock
    Plan plan;
    std::vector<Seen> seen;
    std::uint64_t replays = 0;
};

} // namespace het::core
