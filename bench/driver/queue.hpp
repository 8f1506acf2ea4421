// SPDX-License-Identifier: MIT
#pragma once

#include "het_accel.h"

#include <liburing.h>

#include <span>

namespace bench {

/// A queue of accel0, used through the ioctls and io_uring with nothing in between.
class Queue {
public:
    Queue();
    Queue(const Queue &) = delete;
    Queue &operator=(const Queue &) = delete;
    ~Queue();

    /// One ioctl submits the job, and another waits for it.
    void run(const drm_het_job &job);
    /// Runs `count` batches of `jobs` through io_uring, with up to `depth` of them under way.
    void run_batches(std::span<const drm_het_job> jobs, unsigned count, unsigned depth);
    /// Returns its handle.
    [[nodiscard]] std::uint32_t make_buffer(std::uint64_t size) const;

private:
    [[nodiscard]] drm_het_submit batch(std::span<const drm_het_job> jobs) const;

    int fd_;
    drm_het_info info_{};
    drm_het_queue_create queue_{};
    io_uring ring_{};
};

/// Throws the errno of a call that returned less than zero.
void check_call(long result, const char *what);

} // namespace bench
