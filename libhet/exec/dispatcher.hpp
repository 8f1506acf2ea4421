// SPDX-License-Identifier: MIT
#pragma once

#include "exec/context_view.hpp"
#include "exec/job_intake.hpp"
#include "exec/lease_demand.hpp"

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

namespace het::core {

/// Takes a context's jobs as far as they can go after any change: it finishes those that have
/// ended, gives the ready ones to the BatchQueue or the Scheduler, and starts their commands. It is
/// reached through a Transaction.
class Dispatcher final : public Executor::Listener {
public:
    struct Parts {
        JobGraph &jobs;
        CommandGraph &commands;
        CommandBuilder &builder;
        BatchQueue &batches;
        sched::Scheduler &scheduler;
        ContextView &view;
        SplitExecutor &splits;
        JobIntake &intake;
        LeaseDemand &demand;
        Observer &observer;
    };

    /// `start_workers` starts so many threads on batches, of which there may be `cores` in all.
    Dispatcher(ContextLock &context, const Parts &parts, BoardFollower &board, JobEvents &events,
               unsigned cores, std::function<void(unsigned)> start_workers)
        : lock(context), parts_(parts), board_(board), events_(events), cores_(cores),
          start_workers_(std::move(start_workers)) {}

    /// With `progress`, a processor may have room that it lacked, or may have become ready.
    void advance(Deferred &deferred, bool progress) HET_LOCKED;
    /// Applies the end of a step of setup, and resumes the jobs that were postponed.
    void commit_setup(const std::function<void()> &change) HET_UNLOCKED;

    void issued(std::span<Command *const> commands, const std::shared_ptr<Fence> &fence,
                Deferred &deferred) HET_UNLOCKED override;
    void ran(std::span<Command *const> commands, const Outcome &outcome,
             Deferred &deferred) HET_UNLOCKED override;
    void run_deferred(Deferred &deferred) HET_UNLOCKED override;

    ContextLock &lock;

private:
    void schedule(Deferred &deferred, bool progress) HET_LOCKED;

    Parts parts_ HET_GUARDED;
    Jobs ready_ HET_GUARDED;
    BoardFollower &board_;
    JobEvents &events_;
    unsigned cores_;
    std::function<void(unsigned)> start_workers_;
};

/// Holds the context's lock for a change to jobs or commands. At its end it advances all that the
/// change allows, unlocks, and does what was deferred.
class HET_ANALYSIS(scoped_lockable) Transaction {
public:
    /// With `outer`, it leaves the deferred work there, for a caller that must do something else
    /// first.
    explicit Transaction(Dispatcher &dispatcher, Deferred *outer = nullptr) HET_ACQUIRES
        : dispatcher_(dispatcher),
          held_(dispatcher.lock.mutex),
          deferred_(outer) {}
    Transaction(const Transaction &) = delete;
    Transaction &operator=(const Transaction &) = delete;
    ~Transaction() noexcept(false) HET_RELEASES {
        if (must_advance_) {
            advance();
        }
        held_.unlock();
        if (own_) {
            dispatcher_.run_deferred(*own_);
        }
    }

    /// See Dispatcher::advance().
    void note_progress() { progress_ = true; }
    /// For a change that can't let anything go on.
    void skip_advance() { must_advance_ = false; }
    /// For a caller that wants to see the result before the end.
    void advance() HET_LOCKED { dispatcher_.advance(deferred(), std::exchange(progress_, false)); }
    /// Does the deferred work and then `body` without the lock, and takes the lock again.
    template <class Body> void unlocked(const Body &body) HET_ANALYSIS(no_thread_safety_analysis) {
        struct Relock {
            std::unique_lock<Mutex> &held;
            ~Relock() { held.lock(); }
        } const relock{held_};
        held_.unlock();
        dispatcher_.run_deferred(deferred());
        body();
    }

    Deferred &deferred() {
        if (deferred_ == nullptr) {
            deferred_ = &own_.emplace();
        }
        return *deferred_;
    }

private:
    Dispatcher &dispatcher_;
    std::unique_lock<Mutex> held_;
    Deferred *deferred_;
    std::optional<Deferred> own_; ///< made on demand, as most submissions defer nothing
    bool must_advance_ = true, progress_ = false;
};

} // namespace het::core
