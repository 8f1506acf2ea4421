// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/node.hpp"

struct io_uring;

namespace het::core::accel {

/// An io_uring that takes one queue's batches, and gets a completion as each ends. One thread uses
/// it at a time. That should be one of libhet's own, since completions interrupt its system calls.
class Ring {
public:
    /// Null where io_uring is forbidden, as it is in many containers.
    static std::unique_ptr<Ring> make(const Node &node);

    /// Returns the errno of a refusal.
    int submit(const drm_het_submit &batch);
    /// Until a batch has ended since the last call, or `deadline`.
    void wait(Clock::time_point deadline);

private:
    struct Exit {
        void operator()(io_uring *ring) const;
    };

    explicit Ring(int node) : node_(node) {}
    int try_submit(drm_het_submit batch);
    /// Empties the completion queue, and returns the result of the latest batch if it was there.
    std::optional<int> reap();

    int node_;
    std::unique_ptr<io_uring, Exit> ring_;
    std::uint64_t batches_ = 0;
};

} // namespace het::core::accel
