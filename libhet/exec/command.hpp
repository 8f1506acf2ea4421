// SPDX-License-Identifier: MIT
#pragma once

#include "exec/completion.hpp"
#include "memory/storage.hpp"
#include "sched/time_slicer.hpp"

namespace het::core {

/// The way to undo a launch that its device may yet refuse; see exec/tentative_launch.hpp.
class Rollback {
public:
    virtual ~Rollback() = default;
    /// For a launch that is about to be done. Returns true if it must wait for its outputs' old
    /// values first.
    virtual bool start_undo() = 0;
    /// Whether start_undo() has found that the launch must be taken back.
    [[nodiscard]] virtual bool needed() const = 0;
    /// Once the device has accepted the launch, or the launch is done.
    virtual void conclude() = 0;
};

/// One command: a copy, a slice of a job, or only a point in the order.
///
/// The context's lock protects it, but whoever runs a started command reads what it is to do.
struct Command : CommandStatus {
    using enum CommandKind;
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

    CommandKind kind = marker;
    State state = waiting;
    Purpose purpose = Purpose::job;
    bool of_slice = false;   ///< its SplitExecutor judges its time and its failure
    bool quiet = false;      ///< a launch that needs neither a time nor a fence of its own
    bool stamped = false;    ///< its outcome needs a Stamp, even without a trace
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
    sched::Grain grain;
    std::unique_ptr<Rollback> tentative; ///< null once the device has accepted it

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
    [[nodiscard]] bool worked() const { return state == ran && !outcome.error; }

    /// What its backend's histories have a copy's time under.
    [[nodiscard]] std::size_t link() const;
    [[nodiscard]] policy::Load &link_load() const {
        return backend->link(kind == upload ? policy::Direction::upload
                                            : policy::Direction::download);
    }
    /// Makes it wait for another command.
    void follow(const std::shared_ptr<CommandStatus> &other) {
        needs.push_back(std::static_pointer_cast<Command>(other));
    }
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

using CommandList = std::vector<std::shared_ptr<Command>>;

} // namespace het::core
