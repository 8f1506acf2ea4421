// SPDX-License-Identifier: MIT
#pragma once

#include "device/kernel_catalog.hpp"
#include "graph/failure_log.hpp"
#include "memory/boxes.hpp"
#include "memory/eviction_policy.hpp"
#include "observe/trace/trace.hpp"
#include "observe/usage_counters.hpp"

#include <utility>

namespace het::core {

/// A decision: this slice runs there.
struct Assignment {
    KernelOnBackend *kernel = nullptr;
    Program *program = nullptr;
    Slice slice;
    Seconds delay{}; ///< until it can start, for its predecessors and its inputs
    Seconds run{};
    double occupancy = 1;
    std::span<const Arg> args;
    bool quiet = false;      ///< its time would teach nothing new
    bool has_choice = false; ///< another device could run it
};

/// Turns decisions into copies and launches, and follows them and their jobs to the end. The caller
/// holds the runtime's lock.
///
/// Only a copy's source, a launch's inputs and evictions are tracked here. All other hazards follow
/// from the order of jobs: a memory's elements go stale only through a job that waited for all
/// their users. A command waits only for earlier ones, so nothing here can hang.
class Commands {
public:
    using CommandList = std::vector<std::shared_ptr<Command>>;

    /// `trace` may be null.
    Commands(Topology &topology, Trace *trace, UsageCounters &counters, bool checks_all)
        : topology_(topology), trace_(trace), counters_(counters), checks_all_(checks_all) {}

    [[nodiscard]] UsageCounters &counters() const { return counters_; }
    [[nodiscard]] bool checks_all() const { return checks_all_; }

    /// For a job that is about to be linked.
    void expect(Job &job);

    std::shared_ptr<Command> launch(Job &job, const Assignment &assignment, Clock::time_point now);
    /// Sends what a slice's launch writes to `arg` back to the host, as soon as it is written.
    void write_back(const Command &launch, const Arg &arg, Clock::time_point now,
                    CommandList &downloads);
    /// Folds each of `partials`, a private copy, into `arg` on the host.
    void fold(Job &job, const Arg &arg, std::vector<Buffer *> partials, Clock::time_point now);
    /// Brings a host access's elements to the host.
    void fetch(Job &job, Clock::time_point now);
    /// The job gets no more commands. With none at all, it ends when its predecessors have. If its
    /// launch is tentative, this takes effect once that is accepted.
    void seal(Job &job);
    /// Something that a placed job counts as unfinished is over.
    void count_down(Job &job) {
        if (--job.unfinished == 0 && job.placed) {
            settled_.push_back(&job);
        }
    }

    void issued(Command &command, std::shared_ptr<Fence> fence);
    void ran(Command &command, const Outcome &outcome);

    /// Follows up all of the above. Appends the jobs that can now be placed to `ready`, and
    /// returns whether any job has finished.
    bool advance(Deferred &deferred, Jobs &ready);

    FailureLog &failures() { return failures_; }

private:
    /// On whose account a copy is made.
    struct Client {
        Job &job;
        const DeviceBackend *backend = nullptr;
        bool of_slice = false;
        Command::Purpose purpose = Command::Purpose::job;
        CommandList *copies = nullptr; ///< gets them
    };

    // Making commands: commands.cpp.
    static std::shared_ptr<Command> make_idle(Job &job, Command::Kind kind, DeviceBackend *backend);
    std::shared_ptr<Command> make(Job &job, Command::Kind kind, DeviceBackend *backend);
    static void use(Command &command, Block *block);
    void copy(const Client &client, Buffer &buffer, const Rect &rect, MemoryId from, MemoryId to,
              Clock::time_point now);
    std::shared_ptr<Command> make_copy(const Client &client, Buffer &buffer, const Rect &rect,
                                       Block *from, Block *to, Clock::time_point now);
    void copy_piece(const Client &client, Buffer &buffer, const Rect &rect, Block *from, Block *to,
                    Clock::time_point now);
    void send_home(const Client &client, Buffer &buffer, const Rect &rect, Clock::time_point now);
    void gather(Command &user, Buffer &buffer, const Rect &rect, MemoryId memory,
                Clock::time_point now);
    void wait_for_arrivals(Command &command, const Buffer &buffer, const Rect &rect,
                           MemoryId memory);

    // Finding room on a device: residency.cpp.
    bool reserve(Command &launch, Clock::time_point now);
    void make_room(Command &launch, std::vector<Box> boxes, Clock::time_point now);
    static void give_memory(Block &block, std::span<Block *const> victims);
    void evict(const Command &launch, Block &block, Clock::time_point now);

    // Launches that the device may yet refuse: tentative.cpp.
    /// Does nothing if the device is sure to accept it. It comes before the launch's copies.
    void make_tentative(Command &launch, bool has_choice, Clock::time_point now);
    void keep_old_values(Command &launch, const Tentative::Output &output, Clock::time_point now);
    void accept(Command &launch);
    /// For one that is about to be done. Returns true if it must wait for its outputs' old values
    /// first.
    bool begin_taking_back(Command &launch);
    void take_back(Command &launch, Clock::time_point now);

    // Following commands to their end: progress.cpp.
    void wake_waiters(Command &command);
    void step(Command &command, Deferred &deferred);
    void start(Command &command, Deferred &deferred);
    void complete(Command &command);

    void finish(Job &job, Deferred &deferred, Jobs &ready);

    Topology &topology_;
    Trace *trace_;
    UsageCounters &counters_;
    bool checks_all_;
    EvictionPolicy eviction_;
    std::uint64_t tick_ = 0; ///< counts reservations
    std::vector<Command *> to_step_;
    Jobs to_release_;
    Jobs to_place_again_;
    Jobs settled_;
    std::vector<std::shared_ptr<CommandStatus>> arrivals_;
    std::optional<Clock::time_point> now_; ///< of this advance(), once it is needed
    FailureLog failures_;
};

} // namespace het::core
