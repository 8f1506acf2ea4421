// SPDX-License-Identifier: GPL-2.0
/* Queues, and the ioctls that put jobs on them and wait for those. */

#include <drm/drm_file.h>
#include <drm/drm_utils.h>

#include "het_job.h"
#include "het_queue.h"
#include "het_sched.h"

int het_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct het_context *ctx = file->driver_priv;
	struct drm_het_queue_create *args = data;
	struct het_queue *queue;
	unsigned int count = 0;
	unsigned long id;
	int err;

	if (args->flags)
		return -EINVAL;

	guard(mutex)(&hdev->lock);
	xa_for_each(&ctx->queues, id, queue)
		count++;
	if (count >= DRM_HET_MAX_QUEUES)
		return -ENOSPC;

	queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	if (!queue)
		return -ENOMEM;
	queue->ctx = ctx;
	INIT_LIST_HEAD(&queue->backlog);
	INIT_LIST_HEAD(&queue->link);

	/* Cyclic, so that a stale number names no queue rather than a new one. */
	err = xa_alloc_cyclic(&ctx->queues, &queue->id, queue, xa_limit_32b, &ctx->next_queue,
			      GFP_KERNEL_ACCOUNT);
	if (err < 0) {
		kfree(queue);
		return err;
	}

	args->queue = queue->id;
	return 0;
}

static void het_queue_destroy(struct het_device *hdev, struct het_queue *queue)
{
	unsigned int i;

	lockdep_assert_held(&hdev->lock);

	xa_erase(&queue->ctx->queues, queue->id);
	het_sched_detach_queue(hdev, queue);
	for (i = 0; i < DRM_HET_QUEUE_DEPTH; i++)
		het_job_put(queue->jobs[i]);
	kfree(queue);
}

void het_queue_destroy_all(struct het_device *hdev, struct het_context *ctx)
{
	struct het_queue *queue;
	unsigned long id;

	xa_for_each(&ctx->queues, id, queue)
		het_queue_destroy(hdev, queue);
	xa_destroy(&ctx->queues);
}

int het_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct het_context *ctx = file->driver_priv;
	struct drm_het_queue_destroy *args = data;
	struct het_queue *queue;

	if (args->pad)
		return -EINVAL;

	guard(mutex)(&hdev->lock);
	queue = xa_load(&ctx->queues, args->queue);
	if (!queue)
		return -ENOENT;

	het_queue_destroy(hdev, queue);
	het_sched_run(hdev);
	return 0;
}

static struct het_job **het_queue_slot(struct het_queue *queue, u64 seqno)
{
	return &queue->jobs[seqno % DRM_HET_QUEUE_DEPTH];
}

/* Returns a reference to the job at @point, or an error pointer. */
static struct het_job *het_find_job(struct het_device *hdev, struct het_context *ctx,
				    const struct drm_het_point *point)
{
	struct het_queue *queue = xa_load(&ctx->queues, point->queue);

	lockdep_assert_held(&hdev->lock);

	if (point->pad)
		return ERR_PTR(-EINVAL);
	if (!queue)
		return ERR_PTR(-ENOENT);
	/* Since only submitted jobs have names, waits can't form a cycle. */
	if (!point->seqno || point->seqno > queue->seqno)
		return ERR_PTR(-EINVAL);
	if (queue->seqno - point->seqno >= DRM_HET_QUEUE_DEPTH)
		return ERR_PTR(-ESTALE);

	return het_job_get(*het_queue_slot(queue, point->seqno));
}

static int het_resolve_waits(struct het_context *ctx, struct het_job *job)
{
	struct het_job *other;
	u32 i;

	for (i = 0; i < job->wait_count; i++) {
		other = het_find_job(job->hdev, ctx, &job->waits[i].point);
		if (!IS_ERR(other))
			job->waits[i].job = other;
		else if (PTR_ERR(other) != -ESTALE)
			return PTR_ERR(other);
	}
	return 0;
}

static int het_queue_push(struct het_device *hdev, struct het_context *ctx,
			  struct drm_het_submit *args, struct het_job **jobs)
{
	struct het_queue *queue;
	struct het_job **slot;
	int err;
	u32 i;

	guard(mutex)(&hdev->lock);
	if (!hdev->transport)
		return -ENODEV;
	if (args->epoch != hdev->info.epoch)
		return -ECONNRESET;

	queue = xa_load(&ctx->queues, args->queue);
	if (!queue)
		return -ENOENT;

	for (i = 0; i < args->jobs.count; i++) {
		slot = het_queue_slot(queue, queue->seqno + 1 + i);
		if (*slot && !completion_done(&(*slot)->done))
			return -EBUSY;

		err = het_resolve_waits(ctx, jobs[i]);
		if (err)
			return err;
	}

	/* Nothing fails from here on. */
	for (i = 0; i < args->jobs.count; i++) {
		slot = het_queue_slot(queue, ++queue->seqno);
		het_job_put(*slot);
		*slot = het_job_get(jobs[i]);
		het_sched_add(hdev, queue, jobs[i]);
	}
	args->seqno = queue->seqno;
	het_sched_run(hdev);
	return 0;
}

int het_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_het_submit *args = data;
	struct het_job **jobs;
	int err;
	u32 i;

	if (args->flags || !args->jobs.count)
		return -EINVAL;
	if (args->jobs.count > DRM_HET_QUEUE_DEPTH)
		return -E2BIG;

	jobs = kcalloc(args->jobs.count, sizeof(*jobs), GFP_KERNEL_ACCOUNT);
	if (!jobs)
		return -ENOMEM;

	for (i = 0; i < args->jobs.count; i++) {
		jobs[i] = het_job_from_user(file, &args->jobs, i);
		if (IS_ERR(jobs[i])) {
			err = PTR_ERR(jobs[i]);
			goto out_put;
		}
	}
	err = het_queue_push(to_het_device(drm), file->driver_priv, args, jobs);

out_put:
	while (i--)
		het_job_put(jobs[i]);
	kfree(jobs);
	return err;
}

int het_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct drm_het_wait *args = data;
	struct het_job *job;
	long left;

	if (args->flags || args->deadline_ns < 0)
		return -EINVAL;

	mutex_lock(&hdev->lock);
	job = het_find_job(hdev, file->driver_priv, &args->job);
	mutex_unlock(&hdev->lock);
	if (IS_ERR(job))
		return PTR_ERR(job);

	left = drm_timeout_abs_to_jiffies(args->deadline_ns);
	left = wait_for_completion_interruptible_timeout(&job->done, left);
	if (left > 0) {
		args->error = job->error;
		args->run_ns = job->run_ns;
		strscpy_pad(args->text, job->text ?: "");
	}
	het_job_put(job);

	if (left < 0)
		return left;
	return left ? 0 : -ETIME;
}
