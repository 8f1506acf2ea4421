// SPDX-License-Identifier: MIT
#pragma once

#include "exec/accounting.hpp"
#include "exec/executor.hpp"
#include "graph/job_graph.hpp"
#include "sched/loads.hpp"

#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace het::core {

/// Follows commands from being made to being done. It hands each to its executor once all that it
/// needs is done, or is ahead of it on the same device. A command needs only earlier ones, so
/// nothing here can hang. The caller holds the context's lock.
class CommandGraph {
public:
    CommandGraph(JobGraph &jobs, sched::Loads &loads, Accounting &accounting,
                 Clock::time_point (*clock)())
        : now(clock), jobs_(jobs), loads_(loads), accounting_(accounting) {}

    /// Sends the commands of that kind on `memory` to `executor`.
    void attach(MemoryId memory, CommandKind kind, Executor &executor) {
        executors_.at(memory).at(static_cast<std::size_t>(kind)) = &executor;
    }
    /// A new command of `job`. The next advance() looks at it, unless it is `held` until examine().
    std::shared_ptr<Command> add(Job &job, CommandKind kind, DeviceBackend *backend,
                                 bool held = false);
    void examine(Command &command) { to_examine_.push_back(&command); }
    /// Gives the command its next block, which may be null.
    static void use(Command &command, Block *block);

    void issued(Command &command, std::shared_ptr<Fence> fence);
    void ran(Command &command, const Outcome &outcome);
    /// Follows up all of the above, and finishes jobs. Returns whether any job has finished.
    bool advance(Deferred &deferred);

    Clock::time_point (*const now)();

private:
    void wake_waiters(Command &command);
    void step(Command &command, Deferred &deferred);
    void start(Command &command, Deferred &deferred);
    void account(const Command &command);
    void complete(Command &command);

    JobGraph &jobs_;
    sched::Loads &loads_;
    Accounting &accounting_;
    std::array<std::array<Executor *, 3>, max_memories> executors_{};
    std::vector<Command *> to_examine_;
    std::optional<Clock::time_point> now_; ///< of this advance(), once it is needed
};

} // namespace het::core
