// SPDX-License-Identifier: MIT
#include "queue.hpp"

#include <unistd.h>
#include <xf86drm.h>

#include <cstring>
#include <system_error>

namespace bench {
namespace {

void check_code(int code, const char *what) {
    if (code != 0) {
        throw std::system_error(code, std::generic_category(), what);
    }
}

} // namespace

void check_call(long result, const char *what) { check_code(result < 0 ? errno : 0, what); }

Queue::Queue() : fd_(open("/dev/accel/accel0", O_RDWR | O_CLOEXEC)) {
    check_call(fd_, "can't open accel0");
    check_call(drmIoctl(fd_, DRM_IOCTL_HET_INFO, &info_), "can't ask about accel0");
    check_call(drmIoctl(fd_, DRM_IOCTL_HET_QUEUE_CREATE, &queue_), "can't make a queue");
    check_code(-io_uring_queue_init(8, &ring_, 0), "can't make an io_uring");
}

Queue::~Queue() {
    io_uring_queue_exit(&ring_);
    close(fd_);
}

drm_het_submit Queue::batch(std::span<const drm_het_job> jobs) const {
    return {.queue = queue_.queue,
            .epoch = info_.epoch,
            .jobs = {sizeof(drm_het_job), static_cast<__u32>(jobs.size()),
                     reinterpret_cast<std::uintptr_t>(jobs.data())}};
}

void Queue::run(const drm_het_job &job) {
    drm_het_submit submit = batch({&job, 1});
    check_call(drmIoctl(fd_, DRM_IOCTL_HET_SUBMIT, &submit), "can't submit a job");
    drm_het_wait wait{.job = {.queue = queue_.queue, .seqno = submit.seqno},
                      .deadline_ns = INT64_MAX};
    check_call(drmIoctl(fd_, DRM_IOCTL_HET_WAIT, &wait), "can't wait for a job");
    check_code(static_cast<int>(wait.error), wait.text);
}

void Queue::run_batches(std::span<const drm_het_job> jobs, unsigned count, unsigned depth) {
    drm_het_submit submit = batch(jobs);
    const drm_het_uring_submit command{reinterpret_cast<std::uintptr_t>(&submit), sizeof submit};
    for (unsigned sent = 0, done = 0; done < count; ++done) {
        for (; sent < count && sent < done + depth; ++sent) {
            io_uring_sqe *const entry = io_uring_get_sqe(&ring_);
            io_uring_prep_rw(IORING_OP_URING_CMD, entry, fd_, nullptr, 0, 0);
            entry->cmd_op = DRM_HET_URING_SUBMIT;
            std::memcpy(reinterpret_cast<char *>(entry) + offsetof(io_uring_sqe, cmd), &command,
                        sizeof command);
        }
        io_uring_cqe *result = nullptr;
        io_uring_submit_and_wait(&ring_, 1);
        check_code(-io_uring_wait_cqe(&ring_, &result), "can't wait for a batch");
        check_code(-result->res, "a batch failed");
        io_uring_cqe_seen(&ring_, result);
    }
}

std::uint32_t Queue::make_buffer(std::uint64_t size) const {
    drm_het_bo_create create{.size = size};
    check_call(drmIoctl(fd_, DRM_IOCTL_HET_BO_CREATE, &create), "can't make a buffer");
    return create.handle;
}

} // namespace bench
