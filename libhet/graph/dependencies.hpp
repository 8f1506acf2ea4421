// SPDX-License-Identifier: MIT
// The order between jobs. The caller holds the context's lock.
#pragma once

#include "graph/launch_template.hpp"

namespace het::core {

/// Makes a new job follow `after`, and each earlier job that its arguments conflict with. Appends
/// their serials to `earlier`, unless that is null.
void link(Job &job, std::span<Job *const> after, std::vector<std::uint64_t> *earlier);

/// Makes `job`, which isn't placed, follow `earlier` whatever their arguments are.
void follow(Job &job, Job &earlier);

/// Lets the successors of a placed job be placed behind its launch, and appends those that now can
/// be.
void release(Job &job, Jobs &ready);

/// Passes on a finished job's failure, and appends the successors that have nothing left to wait
/// for.
void retire(Job &job, Jobs &ended);

/// Whether `later` can't finish before `job` has.
bool comes_after(const Job &later, Job &job);

} // namespace het::core
