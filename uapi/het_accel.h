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

#if defined(__cplusplus)
extern "C" {
#endif

#define DRM_HET_DRIVER_NAME	"het"

#define DRM_HET_MAX_BO_SIZE	(256U << 20)
/* Of one context. */
#define DRM_HET_MAX_QUEUES	16
/* A queue holds this many of its latest jobs, finished or not. */
#define DRM_HET_QUEUE_DEPTH	256
/* Of one job. */
#define DRM_HET_MAX_WAITS	DRM_HET_MAX_QUEUES
#define DRM_HET_MAX_ARGS	64

/**
 * struct drm_het_array - An array in the caller's memory.
 * @stride: The size of one element, at most a page. What lies past the fields that the driver
 *	knows must be zero, or the call fails with E2BIG.
 * @count: How many elements.
 * @pointer: The first one's address.
 */
struct drm_het_array {
	__u32 stride;
	__u32 count;
	__u64 pointer;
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
 */
struct drm_het_info {
	__u32 flags;
	__u32 units;
	__u64 epoch;
	__u64 memory_bytes;
	__u64 flops;
	__u8 uuid[16];
	char description[96];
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

/**
 * struct drm_het_queue_create - Makes a queue, whose jobs run one by one, in order.
 * @flags: Zero.
 * @queue: Out: its number, never zero.
 */
struct drm_het_queue_create {
	__u32 flags;
	__u32 queue;
};

/**
 * struct drm_het_queue_destroy - Destroys a queue, and cancels the jobs that the device hasn't got.
 * @queue: Its number.
 * @pad: Zero.
 */
struct drm_het_queue_destroy {
	__u32 queue;
	__u32 pad;
};

/* Types of elements and scalars. */
enum drm_het_type {
	DRM_HET_TYPE_OPAQUE,
	DRM_HET_TYPE_I8,
	DRM_HET_TYPE_U8,
	DRM_HET_TYPE_I16,
	DRM_HET_TYPE_U16,
	DRM_HET_TYPE_I32,
	DRM_HET_TYPE_U32,
	DRM_HET_TYPE_I64,
	DRM_HET_TYPE_U64,
	DRM_HET_TYPE_F32,
	DRM_HET_TYPE_F64,
};

/**
 * struct drm_het_rect - Elements of a memory.
 * @row: The first row.
 * @col: The first column.
 * @rows: How many rows.
 * @cols: How many columns.
 */
struct drm_het_rect {
	__u64 row;
	__u64 col;
	__u64 rows;
	__u64 cols;
};

/**
 * struct drm_het_alloc - Makes a memory: a dense row-major matrix on the device, all zero.
 * @memory: Any number that none of the context's memories has. Later jobs name it by this, so
 *	they can be in the same batch.
 * @type: An &enum drm_het_type.
 * @element_size: In bytes.
 * @rows: How many rows.
 * @cols: How many columns.
 */
struct drm_het_alloc {
	__u64 memory;
	__u32 type;
	__u32 element_size;
	__u64 rows;
	__u64 cols;
};

/**
 * struct drm_het_free - Frees a memory. Closing the file frees them all.
 * @memory: Its number.
 */
struct drm_het_free {
	__u64 memory;
};

/**
 * struct drm_het_copy - Copies a rectangle between a memory and a GEM buffer.
 * @memory: The memory's number.
 * @rect: What to copy. Not empty.
 * @handle: The buffer, which stays alive until the job ends.
 * @element_size: The memory's.
 * @offset: Bytes from the start of the buffer to the rectangle's first element.
 * @pitch: Bytes from one row to the next in the buffer. At least a row's size.
 */
struct drm_het_copy {
	__u64 memory;
	struct drm_het_rect rect;
	__u32 handle;
	__u32 element_size;
	__u64 offset;
	__u64 pitch;
};

/**
 * enum drm_het_arg_kind - What an argument's value is.
 * @DRM_HET_ARG_SCALAR: The scalar's bits, in the low end.
 * @DRM_HET_ARG_MEMORY: The number of a memory.
 * @DRM_HET_ARG_POINTER: An address in the caller's memory. Reserved: fails with EOPNOTSUPP.
 */
enum drm_het_arg_kind {
	DRM_HET_ARG_SCALAR,
	DRM_HET_ARG_MEMORY,
	DRM_HET_ARG_POINTER,
};

/**
 * struct drm_het_arg - One argument of a launch.
 * @kind: An &enum drm_het_arg_kind.
 * @type: A scalar's &enum drm_het_type. Zero for a memory.
 * @value: As @kind says.
 * @view: The part of a memory that the kernel sees; an empty one need not lie inside. Zero for a
 *	scalar.
 */
struct drm_het_arg {
	__u32 kind;
	__u32 type;
	__u64 value;
	struct drm_het_rect view;
};

/**
 * struct drm_het_launch - Runs one of the device's built-in kernels.
 * @kernel: Its name, which ends in a zero.
 * @args: At most DRM_HET_MAX_ARGS of &struct drm_het_arg. Their shapes give the range.
 * @begin: The first work-item to run.
 * @end: One past the last. All zero: the whole range.
 */
struct drm_het_launch {
	char kernel[32];
	struct drm_het_array args;
	__u64 begin[3];
	__u64 end[3];
};

/**
 * enum drm_het_op - What a job does, and what its parameters are.
 * @DRM_HET_OP_NOP: Goes to the device and back. No parameters.
 * @DRM_HET_OP_UPLOAD: &struct drm_het_copy, to the device.
 * @DRM_HET_OP_DOWNLOAD: &struct drm_het_copy, from the device.
 * @DRM_HET_OP_LAUNCH: &struct drm_het_launch.
 * @DRM_HET_OP_ALLOC: &struct drm_het_alloc.
 * @DRM_HET_OP_FREE: &struct drm_het_free.
 */
enum drm_het_op {
	DRM_HET_OP_NOP,
	DRM_HET_OP_UPLOAD,
	DRM_HET_OP_DOWNLOAD,
	DRM_HET_OP_LAUNCH,
	DRM_HET_OP_ALLOC,
	DRM_HET_OP_FREE,
};

/**
 * struct drm_het_point - Names a job.
 * @queue: The queue that it was submitted to.
 * @pad: Zero.
 * @seqno: Its place there, from 1 up.
 */
struct drm_het_point {
	__u32 queue;
	__u32 pad;
	__u64 seqno;
};

/**
 * struct drm_het_job - One job of a batch.
 * @op: An &enum drm_het_op.
 * @flags: Zero.
 * @params: One element of the struct that @op names, or none.
 * @waits: At most DRM_HET_MAX_WAITS of &struct drm_het_point: jobs of earlier batches that must
 *	finish first. If one fails, this one ends with ECANCELED. One that its queue no longer
 *	holds counts as done.
 */
struct drm_het_job {
	__u32 op;
	__u32 flags;
	struct drm_het_array params;
	struct drm_het_array waits;
};

/**
 * struct drm_het_submit - Queues all jobs of a batch, or none. It never waits for the device.
 * @queue: Where to.
 * @flags: Zero.
 * @epoch: From &struct drm_het_info. If the device has restarted since, ECONNRESET.
 * @jobs: From 1 to DRM_HET_QUEUE_DEPTH of &struct drm_het_job. EBUSY if the queue would have more
 *	unfinished jobs than that.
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
 */
struct drm_het_wait {
	struct drm_het_point job;
	__s64 deadline_ns;
	__u32 flags;
	__u32 error;
	__u64 run_ns;
	char text[256];
};

enum drm_het_ioctl_id {
	DRM_HET_INFO,
	DRM_HET_BO_CREATE,
	DRM_HET_QUEUE_CREATE,
	DRM_HET_QUEUE_DESTROY,
	DRM_HET_SUBMIT,
	DRM_HET_WAIT,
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

#if defined(__cplusplus)
}
#endif

#endif
