// SPDX-License-Identifier: MIT
#include "engines/accel/ring.hpp"

#include <liburing.h>

#include <algorithm>
#include <cstring>

namespace het::core::accel {

void Ring::Exit::operator()(io_uring *ring) const {
    io_uring_queue_exit(ring);
    delete ring;
}

std::unique_ptr<Ring> Ring::make(const Node &node) {
    std::unique_ptr<Ring> made(new Ring(node.fd()));
    auto ring = std::make_unique<io_uring>();
    io_uring_params params{.cq_entries = 2 * DRM_HET_QUEUE_DEPTH, .flags = IORING_SETUP_CQSIZE};
    if (io_uring_queue_init_params(1, ring.get(), &params) != 0) {
        return nullptr;
    }
    made->ring_.reset(ring.release());
    return made;
}

std::optional<int> Ring::reap() {
    std::optional<int> latest;
    for (io_uring_cqe *entry = nullptr; io_uring_peek_cqe(ring_.get(), &entry) == 0;) {
        if (entry->user_data == batches_) {
            latest = -entry->res;
        }
        io_uring_cqe_seen(ring_.get(), entry);
    }
    return latest;
}

int Ring::submit(const drm_het_submit &batch) {
    // The kernel treats an earlier batch's completion as a pending signal, and returns EINTR.
    int code = 0;
    while ((code = try_submit(batch)) == EINTR) {
    }
    return code;
}

int Ring::try_submit(drm_het_submit batch) {
    io_uring_sqe *const entry = io_uring_get_sqe(ring_.get());
    if (entry == nullptr) {
        return ENODEV; // the kernel has refused the entry before, whose batch is gone
    }
    const drm_het_uring_submit command{reinterpret_cast<std::uintptr_t>(&batch), sizeof batch};
    io_uring_prep_rw(IORING_OP_URING_CMD, entry, node_, nullptr, 0, 0);
    entry->cmd_op = DRM_HET_URING_SUBMIT;
    entry->user_data = ++batches_;
    std::memcpy(reinterpret_cast<std::byte *>(entry) + offsetof(io_uring_sqe, cmd), &command,
                sizeof command);
    if (io_uring_submit(ring_.get()) != 1) {
        return ENODEV;
    }
    // A batch without a sequence number was refused or deferred. Its completion says which.
    for (;;) {
        const auto result = reap();
        if (__atomic_load_n(&batch.seqno, __ATOMIC_ACQUIRE) != 0) {
            return 0;
        }
        if (result) {
            return *result;
        }
        io_uring_cqe *ignored = nullptr;
        io_uring_wait_cqe(ring_.get(), &ignored);
    }
}

void Ring::wait(Clock::time_point deadline) {
    using namespace std::chrono_literals;
    const auto left = std::clamp<std::chrono::nanoseconds>(deadline - Clock::now(), 0s, 999ms);
    __kernel_timespec timeout{.tv_nsec = left.count()};
    io_uring_cqe *ignored = nullptr;
    io_uring_wait_cqe_timeout(ring_.get(), &ignored, &timeout);
    reap();
}

} // namespace het::core::accel
