// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job.hpp"
#include "runtime/gate.hpp"

namespace het::core {

class Train;

/// While it lives, its thread runs a job on the host's cores, or a train of them.
class Running {
public:
    Running(Runtime &of, Job *one, Train *many, Gate &cores, const Gate::Pass &held)
        : runtime(of), job(one), train(many), gate(cores), pass(held),
          outer_(std::exchange(current, this)) {}
    Running(const Running &) = delete;
    Running &operator=(const Running &) = delete;
    ~Running() { current = outer_; }

    /// Null outside any job.
    static const Running *innermost() { return current; }

    Runtime &runtime;
    Job *const job;
    Train *const train;
    Gate &gate;
    const Gate::Pass &pass;

private:
    static inline constinit thread_local const Running *current = nullptr;
    const Running *outer_;
};

} // namespace het::core
