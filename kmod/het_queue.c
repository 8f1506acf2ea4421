// SPDX-License-Identifier: GPL-2.0
/* Queues, and the ioctls that wait for their jobs and cancel them. */

#include <linux/capability.h>

#include "het_queue.h"

#ifdef HET_HAVE_DRM_TIMEOUT
#include <drm/drm_timeout.h>
#else
#include <drm/drm_utils.h>
#endif

struct het_queue *het_queue_alloc(struct het_context *ctx)
{
	struct het_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);

	if (!queue)
		return NULL;

	kref_get(&ctx->ref);
	queue->ctx = ctx;
	INIT_LIST_HEAD(&queue->link);
	return queue;
}

/* Frees a queue that no client can name: now, or else when its jobs have ended. */
void het_queue_abandon(struct het_queue *queue)
{
	unsigned int i;

	queue->abandoned = true;
	if (queue->ended != queue->seqno)
		return;

	for (i = 0; i < DRM_HET_QUEUE_DEPTH; i++)
		het_job_put(queue->jobs[i]);
	het_context_put(queue->ctx);
	kfree(queue);
}

int het_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct het_context *ctx = file->driver_priv;
	struct drm_het_queue_create *args = data;
	struct het_queue *queue;
	u32 slot;

	if (args->flags || args->pad || args->priority < DRM_HET_PRIORITY_LOW ||
	    args->priority > DRM_HET_PRIORITY_HIGH)
		return -EINVAL;
	if (args->priority == DRM_HET_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;

	queue = het_queue_alloc(ctx);
	if (!queue)
		return -ENOMEM;
	queue->priority = args->priority;
	queue->timeout_ms = args->timeout_ms;

	guard(spinlock_irq)(&hdev->lock);
	for (slot = 0; slot < DRM_HET_MAX_QUEUES && ctx->queues[slot]; slot++)
		;
	if (slot == DRM_HET_MAX_QUEUES) {
		het_queue_abandon(queue);
		return -ENOSPC;
	}

	ctx->queues_made = ctx->queues_made % (U32_MAX / DRM_HET_MAX_QUEUES) + 1;
	queue->id = ctx->queues_made * DRM_HET_MAX_QUEUES + slot;
	queue->status = &ctx->status->queues[slot];
	WRITE_ONCE(queue->status->ended, 0);
	ctx->queues[slot] = queue;
	args->queue = queue->id;
	args->slot = slot;
	return 0;
}

struct het_queue *het_queue_find(struct het_context *ctx, u32 id)
{
	struct het_queue *queue = ctx->queues[id % DRM_HET_MAX_QUEUES];

	return queue && queue->id == id ? queue : NULL;
}

void het_queue_destroy(struct het_device *hdev, struct het_queue *queue)
{
	u64 seqno;

	lockdep_assert_held(&hdev->lock);

	queue->ctx->queues[queue->id % DRM_HET_MAX_QUEUES] = NULL;
	queue->status = NULL;
	/* The latest first, lest the device start one as it gives up the one before. */
	for (seqno = queue->seqno; seqno > queue->ended; seqno--)
		het_job_cancel(het_queue_job(queue, seqno), ECANCELED, "its queue was destroyed");
	het_queue_abandon(queue);
}

int het_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct drm_het_queue_destroy *args = data;
	struct het_queue *queue;

	if (args->pad)
		return -EINVAL;

	guard(spinlock_irq)(&hdev->lock);
	queue = het_queue_find(file->driver_priv, args->queue);
	if (!queue)
		return -ENOENT;

	het_queue_destroy(hdev, queue);
	het_sched_run(hdev);
	return 0;
}

/* Returns a reference to the job at @point, or an error pointer. */
struct het_job *het_job_find(struct het_context *ctx, const struct drm_het_point *point)
{
	struct het_queue *queue = het_queue_find(ctx, point->queue);

	if (point->pad)
		return ERR_PTR(-EINVAL);
	if (!queue)
		return ERR_PTR(-ENOENT);
	/* Since only submitted jobs have names, waits can't form a cycle. */
	if (!point->seqno || point->seqno > queue->seqno)
		return ERR_PTR(-EINVAL);
	if (queue->seqno - point->seqno >= DRM_HET_QUEUE_DEPTH)
		return ERR_PTR(-ESTALE);

	return het_job_get(het_queue_job(queue, point->seqno));
}

int het_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct drm_het_wait *args = data;
	struct het_job *job;
	long left;

	if (args->flags || args->deadline_ns < 0)
		return -EINVAL;

	spin_lock_irq(&hdev->lock);
	job = het_job_find(file->driver_priv, &args->job);
	spin_unlock_irq(&hdev->lock);
	if (IS_ERR(job))
		return PTR_ERR(job);

	left = args->deadline_ns == S64_MAX ? MAX_SCHEDULE_TIMEOUT :
					      drm_timeout_abs_to_jiffies(args->deadline_ns);
	left = wait_for_completion_interruptible_timeout(&job->done, left);
	if (left > 0) {
		args->error = job->error;
		args->run_ns = job->run_ns;
		args->energy_uj = job->energy_uj;
		strscpy(args->text, job->error && job->text ? job->text : "");
	}
	het_job_put(job);

	if (left < 0)
		return left;
	return left ? 0 : -ETIME;
}

int het_cancel_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct drm_het_cancel *args = data;
	struct het_job *job;

	guard(spinlock_irq)(&hdev->lock);
	job = het_job_find(file->driver_priv, &args->job);
	if (IS_ERR(job))
		return PTR_ERR(job);

	het_job_cancel(job, ECANCELED, "it was cancelled");
	het_job_put(job);
	het_sched_run(hdev);
	return 0;
}
