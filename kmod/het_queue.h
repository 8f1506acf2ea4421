/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_QUEUE_H
#define _HET_QUEUE_H

#include "het_job.h"

/**
 * struct het_queue - Jobs that run in order. &het_device.lock protects all of it.
 * @ctx: A reference to its owner.
 * @id: Its number there, which modulo DRM_HET_MAX_QUEUES is its slot.
 * @priority: An &enum drm_het_priority.
 * @timeout_ms: As the client asked.
 * @status: Its part of the status pages. NULL once it is destroyed.
 * @abandoned: Whether to free it when its jobs have ended.
 * @link: Until they have, in &het_device.busy_queues or the list where it sleeps. Else empty.
 * @asleep: Whether the scheduler leaves it alone until a job ends or a fence signals.
 * @seqno: The latest job's.
 * @issued: The jobs up to this one are past being queued.
 * @ended: Those up to this one have ended.
 * @in_flight: How many of its jobs the device has.
 * @launches: How many of those are launches.
 * @held: Whether its launches have to leave the device to others.
 * @outranked: The jiffies since which a higher priority has kept it from a slice, or zero.
 * @told: Whether the device has had HET_OP_HOLD, and no HET_OP_RESUME since.
 * @progress: The jiffies from which its first job's time limit counts.
 * @advanced: The jiffies at which it last took device time, or got a new chance to.
 * @batch_error: That of the latest job to end.
 * @batch_run_ns: Likewise.
 * @jobs: References to the latest jobs, by seqno modulo the depth.
 */
struct het_queue {
	struct het_context *ctx;
	u32 id;
	int priority;
	u32 timeout_ms;
	struct drm_het_queue_status *status;
	bool abandoned;
	struct list_head link;
	bool asleep;
	u64 seqno;
	u64 issued;
	u64 ended;
	unsigned int in_flight;
	unsigned int launches;
	bool held;
	unsigned long outranked;
	bool told;
	unsigned long progress;
	unsigned long advanced;
	int batch_error;
	u64 batch_run_ns;
	struct het_job *jobs[DRM_HET_QUEUE_DEPTH];
};

static inline struct het_job *het_queue_job(const struct het_queue *queue, u64 seqno)
{
	return queue->jobs[seqno % DRM_HET_QUEUE_DEPTH];
}

/* The first job of a busy queue that hasn't ended. */
static inline struct het_job *het_queue_head(const struct het_queue *queue)
{
	return het_queue_job(queue, queue->ended + 1);
}

struct het_queue *het_queue_alloc(struct het_context *ctx);
int het_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_cancel_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_submit(struct drm_file *file, struct drm_het_submit *args, bool nowait,
	       struct het_job **last);
int het_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_set_share_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
void het_share_apply(struct het_device *hdev, struct het_context *ctx);
void het_share_forget_all(struct het_device *hdev);

/*
 * The caller of each of the rest holds &het_device.lock. If it changes a job or a queue, it calls
 * het_sched_run() before it lets go.
 */

/* het_queue.c */
struct het_queue *het_queue_find(struct het_context *ctx, u32 id);
struct het_job *het_job_find(struct het_context *ctx, const struct drm_het_point *point);
void het_queue_destroy(struct het_device *hdev, struct het_queue *queue);
void het_queue_abandon(struct het_queue *queue);

/* het_sched.c */
void het_sched_add(struct het_queue *queue, struct het_job *job, u64 now);
bool het_queue_can_start(struct het_device *hdev, const struct het_queue *queue);
void het_job_notice(struct het_job *job, enum het_op op);
void het_queue_wake(struct het_device *hdev, struct het_queue *queue);
void het_queue_wake_all(struct het_device *hdev, struct list_head *sleepers);
void het_sched_run(struct het_device *hdev);

/* het_end.c */
void het_job_progress(struct het_job *job);
void het_job_land(struct het_job *job, int error, const char *text);
void het_job_cancel(struct het_job *job, int error, const char *text);
bool het_queue_retire(struct het_queue *queue, unsigned int *budget);
void het_sched_watch(struct het_device *hdev);
void het_sched_fail_all(struct het_device *hdev, int error, const char *text);

/* het_share.c */
void het_share_charge(struct het_job *job, u64 run_ns);
void het_share_decide(struct het_device *hdev);

#endif
