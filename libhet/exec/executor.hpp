// SPDX-License-Identifier: MIT
#pragma once

#include "exec/command.hpp"

#include <memory>
#include <span>

namespace het::core {

class Executor;

/// What a change under the lock leaves to be done once the lock is dropped.
struct Deferred {
    ShortList<Command *> cpu_launches;
    ShortList<Executor *> to_wake;
    unsigned batch_workers = 0; ///< to be started
    bool reopen_board = false;
    Garbage garbage;
    ShortList<Job *> finished;

    [[nodiscard]] bool empty() const {
        return to_wake.empty() && batch_workers == 0 && !reopen_board && finished.empty();
    }
};

/// Runs commands: the CPU's pools, or one queue of a discrete device.
class Executor {
public:
    /// Called without the lock. Several commands at once are quiet launches behind one fence.
    class Listener {
    public:
        virtual ~Listener() = default;
        virtual void issued(std::span<Command *const> commands, const std::shared_ptr<Fence> &fence,
                            Deferred &deferred) = 0;
        virtual void ran(std::span<Command *const> commands, const Outcome &outcome,
                         Deferred &deferred) = 0;
        virtual void run_deferred(Deferred &deferred) = 0;
    };

    virtual ~Executor() = default;
    /// Under the lock, which gives commands their order. If need be, it adds itself to
    /// `deferred.to_wake`.
    virtual void push(Command &command, Deferred &deferred) = 0;
    /// Without the lock: gets what was pushed going.
    virtual void wake(Deferred &deferred) = 0;
};

} // namespace het::core
