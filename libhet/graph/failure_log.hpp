// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job.hpp"

#include <optional>

namespace het::core {

/// The job's failure as the program is told of it.
Error error_of(const Job &job);

/// Keeps failures until the program has seen them. The caller holds the context's lock.
class FailureLog {
public:
    /// For a job of the program's that has finished with a failure.
    void add(Job &job);

    /// The first failure since the last call. Its message also names those that the program hasn't
    /// seen, which then count as seen.
    std::optional<Error> take();

    /// For when no call is left that could report them: writes those that the program hasn't seen
    /// to standard error.
    void print_unseen();

private:
    /// Marks them as seen, and adds them to the message of `first`.
    Error with_unseen(const Error &first);

    static constexpr std::size_t least_kept = 64;

    JobRef first_;
    std::vector<Failure> unseen_; ///< some have been seen since
    std::size_t prune_at_ = least_kept;
};

} // namespace het::core
