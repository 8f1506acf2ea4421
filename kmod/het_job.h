/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_JOB_H
#define _HET_JOB_H

#include <linux/completion.h>
#include <linux/kref.h>

#include "het_drv.h"

struct drm_file;
struct het_bo;
struct het_queue;

/**
 * struct het_wait - A job that another waits for.
 * @point: As the client named it.
 * @job: A reference to it, from submission on. NULL if its queue no longer held it.
 */
struct het_wait {
	struct drm_het_point point;
	struct het_job *job;
};

/**
 * struct het_job - One command, and then its result. bpf/ reads some fields by name.
 * @ref: See "Lifetime and locking".
 * @hdev: Its device.
 * @op: An &enum het_op.
 * @cmd_size: The size of @cmd.
 * @cmd: What the device gets. Freed when the job ends, as are @bo and @waits.
 * @bo: A copy's buffer.
 * @bytes: What a copy moves.
 * @waits: What must finish first.
 * @wait_count: The length of @waits.
 * @link: In its queue's backlog, &het_device.closing or &het_device.in_flight.
 * @queue: While it is in flight, unless the queue has been destroyed.
 * @issued_ns: When the device got it.
 * @done: Completes when the job ends. The fields below don't change after that.
 * @error: Zero, or a positive errno.
 * @run_ns: How long it ran.
 * @text: Why it failed, or NULL.
 */
struct het_job {
	struct kref ref;
	struct het_device *hdev;
	u32 op;
	u32 cmd_size;
	struct het_command *cmd;
	struct het_bo *bo;
	u64 bytes;
	struct het_wait *waits;
	u32 wait_count;
	struct list_head link;
	struct het_queue *queue;
	u64 issued_ns;

	struct completion done;
	int error;
	u64 run_ns;
	const char *text;
};

struct het_job *het_job_create(struct het_device *hdev, u32 op, size_t body_size);
struct het_job *het_job_from_user(struct drm_file *file, const struct drm_het_array *jobs,
				  u32 index);
void het_job_drop_inputs(struct het_job *job);
void het_job_put(struct het_job *job);

static inline struct het_job *het_job_get(struct het_job *job)
{
	kref_get(&job->ref);
	return job;
}

#endif
