// SPDX-License-Identifier: MIT
#pragma once

#include "runtime/catalog.hpp"

#include <utility>

namespace het::core {

/// A decision: this slice runs there.
struct Assignment {
    KernelOnRoute *kernel = nullptr;
    Program *program = nullptr;
    Slice slice;
    Seconds delay{}; ///< until it can start, for its predecessors and its inputs
    Seconds run{};
    double occupancy = 1;
    std::span<const Arg> args;
};

/// Turns decisions into copies and launches, and follows them and their jobs to the end. The caller
/// holds the runtime's lock.
///
/// Only a copy's source and a launch's inputs are tracked here. All other hazards follow from the
/// order of jobs: a memory's elements go stale only through a job that waited for all their users.
class Commands {
public:
    explicit Commands(Topology &topology) : topology_(topology) {}

    std::shared_ptr<Op> launch(const std::shared_ptr<Job> &job, const Assignment &assignment,
                               Clock::time_point now);
    /// Sends what a slice's launch writes to `arg` back to the host, as soon as it is written.
    void write_back(const Op &launch, const Arg &arg, Clock::time_point now,
                    std::vector<std::shared_ptr<Op>> &downloads);
    /// Folds each of `partials`, a private copy, into `arg` on the host.
    void fold(const std::shared_ptr<Job> &job, const Arg &arg, std::vector<Buffer *> partials,
              Clock::time_point now);
    /// Brings a host access's elements to the host.
    void fetch(const std::shared_ptr<Job> &job, Clock::time_point now);
    /// The job gets no more commands. With none at all, it ends when its predecessors have.
    void seal(const std::shared_ptr<Job> &job);

    void issued(Op &op, std::shared_ptr<Fence> fence);
    void ran(Op &op, Outcome outcome);

    /// Follows up all of the above. Appends the jobs that can now be placed to `ready`, and
    /// returns whether any job has finished.
    bool advance(Effects &effects, Jobs &ready);

    /// The first failure of a program's job since the last call.
    std::shared_ptr<Job> take_failure() { return std::exchange(first_failure_, nullptr); }

private:
    std::shared_ptr<Op> make(const std::shared_ptr<Job> &job, Op::Kind kind, Route *route);
    std::shared_ptr<Op> copy(const Op &user, Buffer &buffer, const Rect &rect, MemoryId from,
                             MemoryId to, Clock::time_point now);
    void gather(Op &user, Buffer &buffer, const Rect &rect, MemoryId memory, Clock::time_point now);
    void wait_for_arrivals(Op &op, const Buffer &buffer, const Rect &rect, MemoryId memory);
    void wake_waiters(Op &op);
    void step(Op &op, Effects &effects);
    void complete(Op &op);
    void finish(const std::shared_ptr<Job> &job, Effects &effects, Jobs &ready);

    Topology &topology_;
    std::vector<Op *> to_step_;
    Jobs to_release_;
    Jobs settled_;
    std::vector<std::shared_ptr<Arrival>> arrivals_;
    std::shared_ptr<Job> first_failure_;
};

} // namespace het::core
