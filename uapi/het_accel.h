/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of het.ko's /dev/accel/accelN. Each open file is a context, with buffers, queues and
 * device memories of its own.
 *
 * Numbers and fields are only ever appended, and zero in a new field means the old behaviour.
 * Padding and unknown flags must be zero. Once the device is gone, every ioctl fails with ENODEV.
 */
#ifndef _HET_ACCEL_H
#define _HET_ACCEL_H

#include "drm.h"
#include "het_accel_job.h"

#if defined(__cplusplus)
extern "C" {
#endif

#define DRM_HET_DRIVER_NAME	"het"

#define DRM_HET_MAX_BO_SIZE	(256U << 20)
/* Of one device. Past that, open() fails with ENOSPC. */
#define DRM_HET_MAX_CONTEXTS	512
/* Of one user on one device. Past either, ENOSPC. */
#define DRM_HET_MAX_USER_CONTEXTS	384
#define DRM_HET_MAX_USER_REGISTERED	4096
/* Of one context. */
#define DRM_HET_MAX_QUEUES	16
#define DRM_HET_MAX_PENDING	2048
/* A queue holds this many of its latest jobs, finished or not. */
#define DRM_HET_QUEUE_DEPTH	256

/* What a device can do. PREEMPT: launches stop between slices, and can be cancelled there. */
#define DRM_HET_FEATURE_POINTERS	0x1U
#define DRM_HET_FEATURE_PREEMPT		0x2U
#define DRM_HET_FEATURE_OPENCL_C	0x4U
#define DRM_HET_FEATURE_CUDA		0x8U
#define DRM_HET_FEATURE_FLOAT64		0x10U
/* It takes DRM_HET_OP_REGISTER and DRM_HET_OP_BLIT. */
#define DRM_HET_FEATURE_REGISTER	0x20U
/* Its built-ins compute on registered memories. */
#define DRM_HET_FEATURE_IN_PLACE	0x40U

/* The figures were fitted to an energy counter. Otherwise they are modelled. */
#define DRM_HET_POWER_MEASURED		0x1U

/**
 * struct drm_het_power - A device's energy model. All zero: it has reported none.
 * @idle_mw: Its power at rest.
 * @busy_mw: Its power at work, with @idle_mw included.
 * @pj_per_byte: The energy of copying to or from it.
 * @flags: DRM_HET_POWER_*.
 */
struct drm_het_power {
	__u32 idle_mw;
	__u32 busy_mw;
	__u32 pj_per_byte;
	__u32 flags;
};

/**
 * enum drm_het_state - Whether a device takes jobs.
 * @DRM_HET_STATE_UP: It does.
 * @DRM_HET_STATE_DOWN: It is being reset, or has lost its server. It comes back with a new epoch.
 * @DRM_HET_STATE_GONE: It has been removed. If it comes back, that is as a new node.
 */
enum drm_het_state {
	DRM_HET_STATE_UP,
	DRM_HET_STATE_DOWN,
	DRM_HET_STATE_GONE,
};

/**
 * struct drm_het_info - Describes the device.
 * @flags: Zero.
 * @units: Out: cores or multiprocessors.
 * @epoch: Out: rises whenever the device restarts, which loses all its memories.
 * @memory_bytes: Out: what all contexts together may allocate on the device.
 * @flops: Out: about how many float32 operations it does a second.
 * @uuid: Out: equal for two devices that are one processor.
 * @description: Out: text that ends in a zero.
 * @features: Out: DRM_HET_FEATURE_*. A job that needs another is refused with EOPNOTSUPP.
 * @state: Out: an &enum drm_het_state.
 * @buffer_limit: Out: the bytes of GEM buffers that one context may have made, and of memory that
 *	one user may have registered. Past it, EDQUOT.
 * @power: Out: the latest energy model.
 */
struct drm_het_info {
	__u32 flags;
	__u32 units;
	__u64 epoch;
	__u64 memory_bytes;
	__u64 flops;
	__u8 uuid[16];
	char description[96];
	__u32 features;
	__u32 state;
	__u64 buffer_limit;
	struct drm_het_power power;
};

/* The IOMMU lets the device read the buffer but not write to it. The CPU may do both. */
#define DRM_HET_BO_READ_ONLY	0x1U

/**
 * struct drm_het_bo_create - Makes a zeroed GEM buffer that the device can reach.
 * @size: In bytes, at most DRM_HET_MAX_BO_SIZE. Out: rounded up to whole pages.
 * @flags: DRM_HET_BO_*.
 * @handle: Out: for jobs, and for DRM_IOCTL_GEM_CLOSE.
 * @mmap_offset: Out: for a shared mmap() of the file.
 */
struct drm_het_bo_create {
	__u64 size;
	__u32 flags;
	__u32 handle;
	__u64 mmap_offset;
};

/* While launches of a higher priority can run, those of a lower one get a slice every 100 ms. */
enum drm_het_priority {
	DRM_HET_PRIORITY_LOW = -1,
	DRM_HET_PRIORITY_NORMAL,
	DRM_HET_PRIORITY_HIGH,
};

/**
 * struct drm_het_queue_create - Makes a queue, whose jobs run one by one, in order.
 * @flags: Zero.
 * @queue: Out: its number, never zero.
 * @priority: An &enum drm_het_priority. High needs CAP_SYS_NICE, or EACCES.
 * @timeout_ms: A job that the device could run, and that makes no progress for this long, ends with
 *	ETIMEDOUT. Zero, or more than the device's own limit, means that limit.
 * @slot: Out: its index in &drm_het_status.queues.
 * @pad: Zero.
 */
struct drm_het_queue_create {
	__u32 flags;
	__u32 queue;
	__s32 priority;
	__u32 timeout_ms;
	__u32 slot;
	__u32 pad;
};

/**
 * struct drm_het_queue_destroy - Destroys a queue, and cancels its jobs.
 * @queue: Its number.
 * @pad: Zero.
 */
struct drm_het_queue_destroy {
	__u32 queue;
	__u32 pad;
};

/**
 * struct drm_het_submit - Queues all jobs of a batch, or none. It never waits for the device.
 * @queue: Where to.
 * @flags: Zero.
 * @epoch: From &struct drm_het_info. If the device is down or has restarted since, ECONNRESET.
 * @jobs: From 1 to DRM_HET_QUEUE_DEPTH of &struct drm_het_job. EBUSY if the queue would have more
 *	unfinished jobs than that, or the context more than DRM_HET_MAX_PENDING of them or of unread
 *	events.
 * @seqno: Out: the last job's. Those of a batch are consecutive.
 */
struct drm_het_submit {
	__u32 queue;
	__u32 flags;
	__u64 epoch;
	struct drm_het_array jobs;
	__u64 seqno;
};

/**
 * struct drm_het_wait - Waits for a job and gives its result.
 * @job: Which. ESTALE if it has finished and its queue no longer holds it.
 * @deadline_ns: On CLOCK_MONOTONIC; past it, ETIME. Zero just looks.
 * @flags: Zero.
 * @error: Out: zero, or the positive errno that the job failed with.
 * @run_ns: Out: how long it ran on the device.
 * @text: Out: why it failed. Ends in a zero.
 * @energy_uj: Out: what it added to the device's idle energy, by &struct drm_het_power.
 */
struct drm_het_wait {
	struct drm_het_point job;
	__s64 deadline_ns;
	__u32 flags;
	__u32 error;
	__u64 run_ns;
	char text[1024];
	__u64 energy_uj;
};

/**
 * struct drm_het_cancel - Ends a job early, with ECANCELED, unless it finishes first.
 * @job: Which. It still ends only after those before it, and once the device has let go of it.
 */
struct drm_het_cancel {
	struct drm_het_point job;
};

#define DRM_HET_DEFAULT_WEIGHT	100
#define DRM_HET_MAX_WEIGHT	10000

/**
 * struct drm_het_set_share - Sets the claim to device time of a process. Needs CAP_SYS_NICE.
 * @flags: Zero.
 * @pid: All contexts that this process has opened or will open on the device. Zero: just this file.
 * @priority: An &enum drm_het_priority, which is added to that of each queue.
 * @weight: Contexts of one priority get device time in this proportion. Zero: the default.
 */
struct drm_het_set_share {
	__u32 flags;
	__s32 pid;
	__s32 priority;
	__u32 weight;
};

/* A program's kernel (see het_program_text()) has skipped an access outside its buffers. */
#define DRM_HET_RESULT_SKIPPED_ACCESS	1U

/**
 * struct drm_het_result - How a job ended. DRM_IOCTL_HET_WAIT gives a failure's text too.
 * @run_ns: How long it ran on the device.
 * @error: Zero, or the positive errno that it failed with.
 * @flags: DRM_HET_RESULT_ flags.
 */
struct drm_het_result {
	__u64 run_ns;
	__u32 error;
	__u32 flags;
};

/**
 * struct drm_het_queue_status - How far a queue has got.
 * @ended: The seqno up to which all jobs have ended. Load it with acquire order.
 * @results: Of the jobs that the queue holds and that have ended, by seqno modulo the depth.
 */
struct drm_het_queue_status {
	__u64 ended;
	struct drm_het_result results[DRM_HET_QUEUE_DEPTH];
};

/* For a shared, read-only mmap() of the file, of at most sizeof(struct drm_het_status). */
#define DRM_HET_STATUS_OFFSET	0

/**
 * struct drm_het_status - The context's status pages, to look without a system call.
 * @epoch: The device's.
 * @state: An &enum drm_het_state.
 * @pad: Zero.
 * @queues: By &drm_het_queue_create.slot.
 */
struct drm_het_status {
	__u64 epoch;
	__u32 state;
	__u32 pad;
	struct drm_het_queue_status queues[DRM_HET_MAX_QUEUES];
};

#define DRM_HET_EVENT_JOB	0x80000000U

/**
 * struct drm_het_event - What read() gives for a job with DRM_HET_JOB_EVENT.
 * @base: Of type DRM_HET_EVENT_JOB.
 * @queue: The job's.
 * @error: Zero, or the positive errno that it failed with.
 * @seqno: Its place in the queue.
 * @run_ns: How long it ran on the device.
 */
struct drm_het_event {
	struct drm_event base;
	__u32 queue;
	__u32 error;
	__u64 seqno;
	__u64 run_ns;
};

/**
 * enum drm_het_uring_op - The cmd_op of an IORING_OP_URING_CMD, and what its 16 bytes of cmd are.
 * @DRM_HET_URING_SUBMIT: &struct drm_het_uring_submit. Completes when the whole batch has ended.
 * @DRM_HET_URING_WAIT: &struct drm_het_point. Completes when that job has ended.
 *
 * Each gives one CQE. Its result is zero, or the negative errno of the refusal or of the first job
 * that failed. With IORING_SETUP_CQE32, big_cqe[0] is how many nanoseconds the jobs ran. Closing
 * the ring ends the wait, not the jobs. A batch that has to pin or check registered pages is
 * deferred, and later SQEs pass it unless they are linked to it. A deferred batch may be refused
 * with EINTR, as the ioctl may, and can then be submitted again.
 */
enum drm_het_uring_op {
	DRM_HET_URING_SUBMIT = 1,
	DRM_HET_URING_WAIT,
};

/**
 * struct drm_het_uring_submit - Submits a batch through io_uring.
 * @submit: The address of a &struct drm_het_submit. It is read, and its seqno is written (zero for
 *	a refused batch), when the SQE is issued: in io_uring_enter(), unless the SQE is deferred.
 * @size: The size of that struct.
 * @pad: Zero.
 */
struct drm_het_uring_submit {
	__u64 submit;
	__u32 size;
	__u32 pad;
};

enum drm_het_ioctl_id {
	DRM_HET_INFO,
	DRM_HET_BO_CREATE,
	DRM_HET_QUEUE_CREATE,
	DRM_HET_QUEUE_DESTROY,
	DRM_HET_SUBMIT,
	DRM_HET_WAIT,
	DRM_HET_CANCEL,
	DRM_HET_SET_SHARE,
};

#define DRM_IOCTL_HET_INFO \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_HET_INFO, struct drm_het_info)
#define DRM_IOCTL_HET_BO_CREATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_HET_BO_CREATE, struct drm_het_bo_create)
#define DRM_IOCTL_HET_QUEUE_CREATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_HET_QUEUE_CREATE, struct drm_het_queue_create)
#define DRM_IOCTL_HET_QUEUE_DESTROY \
	DRM_IOW(DRM_COMMAND_BASE + DRM_HET_QUEUE_DESTROY, struct drm_het_queue_destroy)
#define DRM_IOCTL_HET_SUBMIT \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_HET_SUBMIT, struct drm_het_submit)
#define DRM_IOCTL_HET_WAIT \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_HET_WAIT, struct drm_het_wait)
#define DRM_IOCTL_HET_CANCEL \
	DRM_IOW(DRM_COMMAND_BASE + DRM_HET_CANCEL, struct drm_het_cancel)
#define DRM_IOCTL_HET_SET_SHARE \
	DRM_IOW(DRM_COMMAND_BASE + DRM_HET_SET_SHARE, struct drm_het_set_share)

#if defined(__cplusplus)
}
#endif

#endif
