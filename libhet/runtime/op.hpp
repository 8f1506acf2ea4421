// SPDX-License-Identifier: MIT
#pragma once

#include "graph/dependencies.hpp"

namespace het::core {

struct KernelOnRoute;

/// One command: a copy, a slice of a job, or only a point in the order.
///
/// The runtime's lock protects it, but whoever runs a started command reads what it is to do.
struct Op : Arrival {
    /// The first three are also a discrete device's lanes.
    enum Kind : std::uint8_t { upload, launch, download, marker };
    enum State : std::uint8_t {
        waiting,
        started, ///< handed to a lane or the pool
        issued,  ///< the device has it, so later commands can be queued behind it
        ran,     ///< it is done once all that it needs is done too
    };

    Kind kind = marker;
    State state = waiting;
    Route *route = nullptr;
    const Route *on_behalf_of = nullptr; ///< where its job runs
    std::shared_ptr<Job> job;
    std::shared_ptr<Op> self; ///< until it is done

    std::vector<std::shared_ptr<Op>> needs;
    std::vector<Op *> waiters;
    std::vector<std::shared_ptr<Fence>> after;
    std::shared_ptr<Fence> fence;

    // A launch.
    KernelOnRoute *kernel = nullptr;
    Program *program = nullptr;
    std::span<const Arg> args; ///< its job's, but with private copies of what slices reduce into
    Slice slice;
    std::vector<Mirror *> mirrors; ///< for each argument, on a discrete device
    std::vector<Binding> bindings;
    Launch bound;
    double fraction = 1;  ///< of its job
    double occupancy = 1; ///< of its device, as predicted
    double occupancy_seen = 1;

    // A copy.
    Storage *storage = nullptr;
    Mirror *mirror = nullptr;
    Route *peer = nullptr; ///< where an upload comes from, if not from the host
    Mirror *peer_mirror = nullptr;
    Rect rect;
    Copy copy;

    std::function<void()> action; ///< what a marker does, under the lock, unless it has failed

    bool of_slice = false;      ///< the slicer judges its time and its failure
    bool spares_a_core = false; ///< for the threads that keep a discrete device fed meanwhile
    bool stalled = false;       ///< its time may hold the loading of code
    Seconds predicted{};
    std::optional<Seconds> elapsed;
    Failure error;

    [[nodiscard]] std::uint64_t bytes() const {
        return storage != nullptr ? rect.area() * storage->shape().element_size : 0;
    }

    /// What its route's histories have a copy's time under.
    [[nodiscard]] std::size_t link() const;
    /// Whether issuing it takes only microseconds.
    [[nodiscard]] bool quick() const;
    /// Resolves the arguments, which may allocate device memory.
    Launch bind();
    /// Gives it to a discrete device.
    std::shared_ptr<Fence> issue(DiscreteDevice &device);
};

/// How a command ended.
struct Outcome {
    std::optional<Seconds> elapsed;
    Failure error;
    double occupancy = 1;
    bool stalled = false;
};

/// What a change under the lock leaves to be done once the lock is dropped.
struct Effects {
    std::vector<Op *> to_start;
    Jobs to_announce;
};

} // namespace het::core
