/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_JOB_H
#define _HET_JOB_H

#include <linux/dma-fence.h>

#include <drm/drm_file.h>

#include "het_window.h"

struct het_registration;

/**
 * struct het_map_notice - A whole HET_OP_MAP.
 * @head: Its start.
 * @map: With the first segment.
 */
struct het_map_notice {
	struct het_command head;
	struct het_cmd_map map;
};

/**
 * struct het_inputs - What a job holds that takes sleep to give back. Small jobs have none.
 * @job: A reference to the owner.
 * @user: A reference to the job's.
 * @release_work: Gives it all back.
 * @registration: A reference to the one that the job makes or frees, or NULL.
 * @prepare_lock: Held while a window is being prepared.
 * @changed: Woken when the job is cancelled or lands, and when a piece is faulted in or released.
 * @fence: From a sync file, or NULL.
 * @fence_cb: Sets @fence_status.
 * @fence_status: Zero until the fence signals; then 1, or its negative error.
 * @fault_work: Answers @fault.
 * @fault: The device's latest.
 * @map: The answer: @empty_map, or a piece that is lent.
 * @empty_map: An answer without a piece.
 * @lent: Whether the device has yet to release that piece.
 * @written: Whether it did so with a fault, which says that it has finished writing.
 * @window_count: How many of @windows are set up.
 * @windows: In no order.
 */
struct het_inputs {
	struct het_job *job;
	struct het_user *user;
	struct work_struct release_work;
	struct het_registration *registration;
	struct mutex prepare_lock; /* see above */
	wait_queue_head_t changed;
	struct dma_fence *fence;
	struct dma_fence_cb fence_cb;
	int fence_status;
	struct work_struct fault_work;
	struct het_msg_fault fault;
	struct het_map_notice *map;
	struct het_map_notice empty_map;
	bool lent;
	bool written;
	u32 window_count;
	struct het_window windows[];
};

/**
 * struct het_wait - A job that another waits for.
 * @point: As the client named it.
 * @job: A reference to it, from submission on. NULL if its queue no longer held it.
 */
struct het_wait {
	struct drm_het_point point;
	struct het_job *job;
};

struct het_event {
	struct drm_pending_event base;
	struct drm_het_event event;
};

enum het_job_state {
	HET_JOB_NEW,
	HET_JOB_QUEUED,
	HET_JOB_ISSUED,
	HET_JOB_LANDED,
	HET_JOB_ENDED,
};

/**
 * struct het_job - One command, and then its result.
 * @ref: See "Lifetime and locking".
 * @users: Likewise: keeps @inputs.
 * @hdev: Its device.
 * @op: An &enum het_op.
 * @nowait: Whether its submitter must not wait for pages or for locks that are held meanwhile.
 * @features: What it needs of the device.
 * @pid: The process that submitted it.
 * @direction: HET_OP_UPLOAD or HET_OP_DOWNLOAD, for a copy to or from the device.
 * @bytes: What such a copy moves.
 * @cmd: What the device gets. Freed once it has, as is @waits.
 * @waits: What must end first.
 * @wait_count: The length of @waits.
 * @inputs: Or NULL.
 * @event: To send when it ends, or NULL.
 * @follows: Whether it isn't the first of its batch.
 * @state: An &enum het_job_state.
 * @queue: From submission until it ends.
 * @seqno: Its place there.
 * @epoch: The device's, when the driver accepted it.
 * @sleepers: The queues that have nothing to do until it ends.
 * @id: The command's, once it is issued.
 * @submitted_ns: When the driver accepted it.
 * @issued_ns: When the device got it, or zero.
 * @accesses: How many copies are under way in its windows.
 * @cancel_error: What it fails with now that it has been cancelled, or zero.
 * @notices: A bit for each &enum het_op of which the device has yet to be told.
 * @notice_link: In &het_device.notices while there are any.
 * @watchers: The io_uring commands that wait for it.
 * @done: Completes when it ends. The fields below don't change after that.
 * @error: Zero, or a positive errno.
 * @result_flags: DRM_HET_RESULT_ flags.
 * @run_ns: The device time that it has taken.
 * @energy_uj: What the device has reported for it.
 * @text: Why it failed, or NULL: a constant, or @reply_text.
 * @reply_text: A copy of what the device said, or NULL.
 * @batch_error: The first error of its batch, up to this job.
 * @batch_run_ns: Likewise the sum of times.
 */
struct het_job {
	struct kref ref;
	refcount_t users;
	struct het_device *hdev;
	u32 op;
	bool nowait;
	u32 features;
	int pid;
	u32 direction;
	u64 bytes;
	struct het_command *cmd;
	struct het_wait *waits;
	u32 wait_count;
	struct het_inputs *inputs;
	struct het_event *event;
	bool follows;

	enum het_job_state state;
	struct het_queue *queue;
	u64 seqno;
	u64 epoch;
	struct list_head sleepers;
	u64 id;
	u64 submitted_ns;
	u64 issued_ns;
	unsigned int accesses;
	int cancel_error;
	unsigned long notices;
	struct list_head notice_link;
	struct list_head watchers;

	struct completion done;
	int error;
	u32 result_flags;
	u64 run_ns;
	u64 energy_uj;
	const char *text;
	char *reply_text;
	int batch_error;
	u64 batch_run_ns;
};

static inline struct het_job *het_job_get(struct het_job *job)
{
	kref_get(&job->ref);
	return job;
}

/* Whether the device may go on with the job. Without &het_device.lock, that can change at once. */
static inline bool het_job_is_running(const struct het_job *job)
{
	return READ_ONCE(job->state) == HET_JOB_ISSUED && !READ_ONCE(job->cancel_error);
}

/* het_job.c. Any context may call the last three. */
struct het_job *het_job_create(struct het_device *hdev, u32 op, size_t body_size);
int het_job_add_inputs(struct het_job *job, struct drm_file *file, unsigned int max_windows);
int het_job_add_fence(struct het_job *job, struct drm_file *file, int sync_file);
int het_job_add_event(struct het_job *job, struct drm_file *file);
void het_job_discard(struct het_job *job);
void het_job_drop_command(struct het_job *job);
void het_job_unuse(struct het_job *job);
void het_job_put(struct het_job *job);

/* het_encode.c */
union het_params {
	struct drm_het_alloc alloc;
	struct drm_het_free free;
	struct drm_het_copy copy;
	struct drm_het_launch launch;
	struct drm_het_load load;
	struct drm_het_unload unload;
	struct drm_het_register reg;
	struct drm_het_blit blit;
};

int het_array_read(void *dst, size_t size, const struct drm_het_array *array, u32 index);
int het_encode(struct het_job *job, const union het_params *params, struct drm_file *file);

/* het_mirror.c. The last two need &het_device.lock. */
void het_mirror_work(struct work_struct *work);
void het_mirror_fault(struct het_job *job, const struct het_msg_fault *fault);
void het_mirror_release(struct het_job *job);

/* het_uring.c. The second needs &het_device.lock. */
int het_uring_cmd(struct io_uring_cmd *cmd, unsigned int issue_flags);
void het_uring_notify(struct het_job *job);

#endif
