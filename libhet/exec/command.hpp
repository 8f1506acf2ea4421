// SPDX-License-Identifier: MIT
#pragma once

#include "exec/tentative_launch.hpp"
#include "graph/dependencies.hpp"
#include "sched/time_slicer.hpp"

namespace het::core {

class DeviceQueue;

/// When a command ran, for the trace.
struct Stamp {
    Clock::time_point begin, end;
    int thread = 0; ///< on the host's cores
};

/// How a command ended.
struct Outcome {
    std::optional<Seconds> elapsed; ///< nothing if it wasn't timed
    Failure error;
    double occupancy = 1;
    bool stalled = false;
    Stamp stamp;
    bool refused = false; ///< the error was LaunchRefused

    /// Of the exception that is being handled.
    static Outcome of_exception();

    /// Of a launch in pieces.
    [[nodiscard]] Outcome followed_by(const Outcome &next) const;
};

/// One command: a copy, a slice of a job, or only a point in the order.
///
/// The runtime's lock protects it, but whoever runs a started command reads what it is to do.
struct Command : CommandStatus {
    /// The first three are also a discrete device's lanes.
    enum Kind : std::uint8_t { upload, launch, download, marker };
    enum State : std::uint8_t {
        waiting,
        started, ///< handed to a queue or the pool
        issued,  ///< the device has it, so later commands can be queued behind it
        ran,     ///< it is done once all that it needs is done too
    };

    enum class Purpose : std::uint8_t {
        job,
        eviction, ///< its failure is not its job's
        backup,  ///< likewise; it brings the old values of a tentative launch's outputs to the host
        restore, ///< it uploads them, for a launch that is taken back
    };

    Kind kind = marker;
    State state = waiting;
    Purpose purpose = Purpose::job;
    bool of_slice = false;   ///< the slicer judges its time and its failure
    bool quiet = false;      ///< a launch that needs neither a time nor a fence of its own
    bool taken_back = false; ///< a tentative launch that is done, and has changed nothing
    /// A tentative launch that couldn't be undone if it failed halfway, and that has somewhere else
    /// to go.
    bool needs_headroom = false;
    bool spares_a_core = false; ///< for the threads that keep a discrete device fed meanwhile
    DeviceBackend *backend = nullptr;
    const DeviceBackend *on_behalf_of = nullptr; ///< where its job runs
    Job *job = nullptr;                          ///< until it is done
    std::shared_ptr<Command> self;               ///< likewise

    ShortList<std::shared_ptr<Command>> needs;
    ShortList<Command *> waiters;
    std::vector<std::shared_ptr<Fence>> after;
    std::shared_ptr<Fence> fence;

    /// On discrete devices. A launch has one for each argument, null for a scalar. A copy has its
    /// own device's, and then its peer's if it comes from there.
    ShortList<Block *> blocks;

    // A launch.
    KernelOnBackend *kernel = nullptr;
    Program *program = nullptr;
    std::span<const Arg> args; ///< its job's, but with private copies of what slices reduce into
    Slice slice;
    Checks checks = Checks::none;
    ShortList<Binding> bindings;
    Launch bound;
    double fraction = 1;  ///< of its job
    double occupancy = 1; ///< of its device, as predicted
    unsigned units = 0;   ///< the same, as its gate counts it, once it is started
    Grain grain;
    std::unique_ptr<Tentative> tentative; ///< null once the device has accepted it

    // A copy.
    Storage *storage = nullptr;
    Copy copy;

    std::function<void()> action; ///< what a marker does, under the lock, unless it has failed

    Seconds predicted{};
    Outcome outcome;

    [[nodiscard]] std::uint64_t bytes() const {
        return storage != nullptr ? copy.rect.area() * storage->shape().element_size : 0;
    }
    [[nodiscard]] bool from_peer() const { return kind == upload && blocks.size() > 1; }
    /// Whether its device ran it to the end.
    [[nodiscard]] bool worked() const {
        return outcome.elapsed || (state == ran && !outcome.error);
    }

    /// What its backend's histories have a copy's time under.
    [[nodiscard]] std::size_t link() const;
    /// Whether issuing it takes only microseconds.
    [[nodiscard]] bool quick() const;
    [[nodiscard]] bool needs_own_thread() const;

    [[nodiscard]] bool has_all_blocks() const;
    /// Whether one of its blocks couldn't be allocated, so that it won't run. Only until it is
    /// done.
    [[nodiscard]] bool lacks_block() const;

    /// Resolves the arguments, which may allocate device memory.
    Launch bind();
    /// Gives it to a discrete device. The fence of a quiet one may be null.
    std::shared_ptr<Fence> issue(DiscreteDevice &device);
};

/// What a change under the lock leaves to be done once the lock is dropped.
struct Deferred {
    ShortList<Command *> for_pools;
    ShortList<DeviceQueue *> to_wake;
    unsigned workers = 0; ///< to be called for batches
    Garbage garbage;
    ShortList<Job *> to_announce;

    [[nodiscard]] bool empty() const {
        return for_pools.empty() && to_wake.empty() && workers == 0 && to_announce.empty();
    }
};

} // namespace het::core
