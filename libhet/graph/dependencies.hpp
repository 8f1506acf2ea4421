// SPDX-License-Identifier: MIT
// The order between jobs. The caller holds the runtime's lock.
#pragma once

#include "graph/job.hpp"

namespace het::core {

using Jobs = std::vector<std::shared_ptr<Job>>;

/// Makes a new job follow `after`, and each earlier job that its arguments conflict with.
void link(const std::shared_ptr<Job> &job, std::span<const std::shared_ptr<Job>> after);

/// Lets the successors be placed behind the job's launches, and appends those that now can be.
void release(Job &job, Jobs &ready);

/// Passes on a finished job's failure, and appends the successors that have nothing left to wait
/// for.
void retire(Job &job, Jobs &settled);

} // namespace het::core
