// SPDX-License-Identifier: GPL-2.0
/* Puts a batch of jobs on a queue, all or none. */

#include <linux/timekeeping.h>

#include "het_queue.h"

static int het_resolve_waits(struct het_context *ctx, struct het_job *job)
{
	struct het_job *other;
	u32 i;

	for (i = 0; i < job->wait_count; i++) {
		other = het_job_find(ctx, &job->waits[i].point);
		if (!IS_ERR(other))
			job->waits[i].job = other;
		else if (PTR_ERR(other) != -ESTALE)
			return PTR_ERR(other);
	}
	return 0;
}

/* On success the queue has taken over the references to @jobs. */
static int het_push(struct het_device *hdev, struct het_context *ctx, struct drm_het_submit *args,
		    struct het_job **jobs, struct het_job **last)
{
	u32 count = args->jobs.count, i;
	u64 now = ktime_get_ns();
	struct het_queue *queue;
	int err;

	guard(spinlock_irq)(&hdev->lock);
	if (hdev->info.state == DRM_HET_STATE_GONE)
		return -ENODEV;
	if (hdev->info.state == DRM_HET_STATE_DOWN || args->epoch != hdev->info.epoch)
		return -ECONNRESET;

	queue = het_queue_find(ctx, args->queue);
	if (!queue)
		return -ENOENT;
	if (queue->seqno - queue->ended + count > DRM_HET_QUEUE_DEPTH ||
	    ctx->pending + count > DRM_HET_MAX_PENDING)
		return -EBUSY;

	for (i = 0; i < count; i++) {
		if (jobs[i]->features & ~hdev->info.features)
			return -EOPNOTSUPP;
		err = het_resolve_waits(ctx, jobs[i]);
		if (err)
			return err;
	}

	/* Nothing fails from here on. */
	for (i = 0; i < count; i++) {
		jobs[i]->follows = i > 0;
		het_sched_add(queue, jobs[i], now);
	}
	args->seqno = queue->seqno;
	if (last)
		*last = het_job_get(jobs[count - 1]);
	het_sched_run(hdev);
	return 0;
}

/* Unless @last is NULL, it gets a reference to the last job of an accepted batch. */
int het_submit(struct drm_file *file, struct drm_het_submit *args, struct het_job **last)
{
	struct het_job *few[8], **jobs = few;
	int err = 0;
	u32 made;

	if (args->flags || !args->jobs.count)
		return -EINVAL;
	if (args->jobs.count > DRM_HET_QUEUE_DEPTH)
		return -E2BIG;

	if (args->jobs.count > ARRAY_SIZE(few))
		jobs = kmalloc_array(args->jobs.count, sizeof(*jobs), GFP_KERNEL);
	if (!jobs)
		return -ENOMEM;

	for (made = 0; made < args->jobs.count; made++) {
		jobs[made] = het_job_from_user(file, &args->jobs, made);
		err = PTR_ERR_OR_ZERO(jobs[made]);
		if (err)
			break;
	}
	if (!err)
		err = het_push(to_het_device(file->minor->dev), file->driver_priv, args, jobs, last);

	while (err && made)
		het_job_discard(jobs[--made]);
	if (jobs != few)
		kfree(jobs);
	return err;
}

int het_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	return het_submit(file, data, NULL);
}
