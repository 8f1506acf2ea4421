/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_JOB_H
#define _HET_JOB_H

#include <linux/dma-fence.h>
#include <linux/mmu_notifier.h>

#include <drm/drm_file.h>

#include "het_drv.h"

/**
 * struct het_window - Bytes that a job's command may reach.
 * @job: Its owner.
 * @number: What the device calls it.
 * @access: HET_ACCESS_*.
 * @start: An offset into @bo, or else an address.
 * @size: Not zero.
 * @bo: A reference to a buffer that is in use, or NULL.
 * @notifier: Without @bo: follows the range in the submitter's address space.
 * @lock: Held for one copy to or from that range, and by each invalidation of it.
 */
struct het_window {
	struct het_job *job;
	u32 number;
	u32 access;
	u64 start;
	u64 size;
	struct het_bo *bo;
	struct mmu_interval_notifier notifier;
	struct mutex lock; /* see above */
};

/**
 * struct het_inputs - What a job holds that takes sleep to give back. Small jobs have none.
 * @job: A reference to the owner.
 * @release_work: Gives it all back.
 * @fence: From a sync file, or NULL.
 * @fence_cb: Sets @fence_status.
 * @fence_status: Zero until the fence signals; then 1, or its negative error.
 * @fault_work: Answers @fault.
 * @fault: The device's latest.
 * @map: The answer.
 * @lent: Whether the device has yet to release that.
 * @window_count: How many of @windows are set up.
 * @windows: In no order.
 */
struct het_inputs {
	struct het_job *job;
	struct work_struct release_work;
	struct dma_fence *fence;
	struct dma_fence_cb fence_cb;
	int fence_status;
	struct work_struct fault_work;
	struct het_msg_fault fault;
	struct het_cmd_map map;
	bool lent;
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
 * struct het_job - One command, and then its result. bpf/ reads some fields by name.
 * @ref: See "Lifetime and locking".
 * @users: Likewise: keeps @inputs.
 * @hdev: Its device.
 * @op: An &enum het_op.
 * @features: What it needs of the device.
 * @pid: The process that submitted it.
 * @bytes: What a copy moves.
 * @cmd: What the device gets. Freed once it has, as is @waits.
 * @waits: What must end first.
 * @wait_count: The length of @waits.
 * @inputs: Or NULL.
 * @event: To send when it ends, or NULL.
 * @follows: Whether it isn't the first of its batch.
 * @state: An &enum het_job_state.
 * @queue: From submission until it ends.
 * @seqno: Its place there.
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
 * @run_ns: The device time that it has taken.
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
	u32 features;
	int pid;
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
	u64 run_ns;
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

/* het_job.c. Any context may call the last three. */
struct het_job *het_job_create(struct het_device *hdev, u32 op, size_t body_size);
int het_job_add_inputs(struct het_job *job, unsigned int max_windows);
int het_job_add_fence(struct het_job *job, int sync_file);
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
};

int het_array_read(void *dst, size_t size, const struct drm_het_array *array, u32 index);
int het_encode(struct het_job *job, const union het_params *params, struct drm_file *file);

/* het_window.c */
struct het_window *het_window_add(struct het_job *job, struct drm_file *file, u32 number,
				  u32 access, u32 handle, u64 start, u64 size);
void het_window_fini(struct het_window *window);
struct het_window *het_window_find(struct het_job *job, u32 number, u32 access, u64 offset,
				   u64 size);
int het_window_lock(struct het_window *window, u64 offset, size_t size, bool write,
		    unsigned long *pfns);
void het_window_unlock(struct het_window *window);

/* het_mirror.c. The last two need &het_device.lock. */
void het_mirror_work(struct work_struct *work);
void het_mirror_fault(struct het_job *job, const struct het_msg_fault *fault);
void het_mirror_release(struct het_job *job);

/* het_uring.c. The second needs &het_device.lock. */
int het_uring_cmd(struct io_uring_cmd *cmd, unsigned int issue_flags);
void het_uring_notify(struct het_job *job);

#endif
