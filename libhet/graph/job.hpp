// SPDX-License-Identifier: MIT
#pragma once

#include "graph/arg.hpp"
#include "policy/energy.hpp"
#include "policy/profile.hpp"

#include <atomic>
#include <optional>

namespace het::core {

struct Op;
struct Route;
struct Target;
struct KernelRecord;
struct Split;
class Runtime;

/// What a job is to do. It is dropped when the job finishes, which lets go of kernel and buffers.
struct Request {
    /// Null: the host wants the one argument in its own memory.
    std::shared_ptr<const Kernel> kernel;
    std::vector<Arg> args;
    Slice slice;
    policy::Work work;
    /// The dimension along which it can be shared between devices, if there is one.
    std::optional<unsigned> split_dim;
    std::shared_ptr<Split> split; ///< once it is being run in slices
    bool open_group = false;      ///< any group size gives the same result
    const Target *target = nullptr;
    std::optional<policy::Weights> weights;
    std::optional<Seconds> deadline;

    /// How much of the job `part` is.
    [[nodiscard]] double fraction(const Slice &part) const {
        return part.items() == slice.items()
                   ? 1
                   : static_cast<double>(part.items()) / static_cast<double>(slice.items());
    }
};

/// What one route did of a job.
struct Share {
    const Route *route = nullptr;
    double fraction = 0;
    Seconds run{}, transfer{};
    Joules joules;
    Origin energy_origin = HET_MODELLED;
    std::uint64_t bytes_moved = 0;
};

/// The runtime's lock protects it until `done` is set; after that it doesn't change.
struct Job {
    struct Edge {
        std::shared_ptr<Job> job;
        bool carries_failure;
    };

    std::unique_ptr<Request> request;
    Runtime *runtime = nullptr;
    KernelRecord *record = nullptr;
    std::uint64_t serial = 0;
    std::optional<Clock::time_point> due;
    bool host_access = false;
    bool internal = false; ///< the runtime's own: the program doesn't hear of its failure

    std::vector<Edge> successors;
    /// Launches of predecessors that were still running when they let this job be placed.
    std::vector<std::shared_ptr<Op>> follows;
    std::vector<std::shared_ptr<Op>> launches; ///< its own, unless it is run in slices
    Seconds path{};                    ///< from its start to the end of the graph, at the least
    std::uint64_t walk = 0;            ///< the latest that came by, to find `path`
    Clock::time_point expected_finish; ///< of the predecessors, until it is placed
    unsigned blockers = 0;             ///< predecessors that aren't yet released
    unsigned unfinished = 0;           ///< predecessors and commands
    bool placed = false;
    bool released = false; ///< its successors may be placed
    bool finished = false;

    /// The error of the job at the root of a failure. A cancelled job shares it.
    Failure failure;
    bool cancelled = false;
    std::vector<Share> shares;

    std::atomic<bool> awaited{false};
    std::atomic<bool> done{false};
    /// Set while the program holds the job as an event.
    std::shared_ptr<Job> handle;
};

} // namespace het::core
