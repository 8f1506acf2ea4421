// SPDX-License-Identifier: GPL-2.0
/* Reads a client's batch of jobs and puts it on a queue, all or none. */

#include <linux/nospec.h>
#include <linux/timekeeping.h>

#include "het_queue.h"

static int het_read_waits(struct het_job *job, const struct drm_het_array *waits)
{
	int err = 0;
	u32 i;

	if (waits->count > DRM_HET_MAX_WAITS)
		return -E2BIG;
	if (!waits->count)
		return 0;

	job->waits = kcalloc(waits->count, sizeof(*job->waits), GFP_KERNEL_ACCOUNT);
	if (!job->waits)
		return -ENOMEM;
	job->wait_count = waits->count;

	for (i = 0; i < waits->count && !err; i++)
		err = het_array_read(&job->waits[i].point, sizeof(struct drm_het_point), waits, i);
	return err;
}

#define HET_LAYOUT(op, name) { op, sizeof(struct drm_het_##name), sizeof(struct het_cmd_##name) }

static const struct het_op_layout {
	u32 op;
	u32 params_size;
	u32 body_size;
} het_ops[] = {
	[DRM_HET_OP_NOP] = { HET_OP_NOP },
	[DRM_HET_OP_UPLOAD] = HET_LAYOUT(HET_OP_UPLOAD, copy),
	[DRM_HET_OP_DOWNLOAD] = HET_LAYOUT(HET_OP_DOWNLOAD, copy),
	[DRM_HET_OP_LAUNCH] = HET_LAYOUT(HET_OP_LAUNCH, launch),
	[DRM_HET_OP_ALLOC] = HET_LAYOUT(HET_OP_ALLOC, alloc),
	[DRM_HET_OP_FREE] = HET_LAYOUT(HET_OP_FREE, free),
	[DRM_HET_OP_LOAD] = HET_LAYOUT(HET_OP_LOAD, load),
	[DRM_HET_OP_UNLOAD] = HET_LAYOUT(HET_OP_UNLOAD, unload),
	[DRM_HET_OP_REGISTER] = HET_LAYOUT(HET_OP_REGISTER, register),
	[DRM_HET_OP_BLIT] = HET_LAYOUT(HET_OP_BLIT, blit),
};

/* Makes a job of element @index of @jobs. Its waits are read, but not yet checked. */
static struct het_job *het_job_from_user(struct drm_file *file, const struct drm_het_array *jobs,
					 u32 index, bool nowait)
{
	const struct het_op_layout *layout;
	union het_params params;
	struct drm_het_job desc;
	struct het_job *job;
	size_t body_size;
	int err;

	err = het_array_read(&desc, sizeof(desc), jobs, index);
	if (err)
		return ERR_PTR(err);
	if (desc.flags & ~(DRM_HET_JOB_EVENT | DRM_HET_JOB_SYNC_FILE) || desc.pad ||
	    (desc.sync_file && !(desc.flags & DRM_HET_JOB_SYNC_FILE)) ||
	    desc.op >= ARRAY_SIZE(het_ops))
		return ERR_PTR(-EINVAL);

	layout = &het_ops[array_index_nospec(desc.op, ARRAY_SIZE(het_ops))];
	if (desc.params.count != (layout->params_size ? 1 : 0))
		return ERR_PTR(-EINVAL);
	if (desc.params.count) {
		err = het_array_read(&params, layout->params_size, &desc.params, 0);
		if (err)
			return ERR_PTR(err);
	}

	body_size = layout->body_size;
	if (layout->op == HET_OP_LAUNCH) {
		if (params.launch.args.count > DRM_HET_MAX_ARGS ||
		    params.launch.data_size > DRM_HET_MAX_DATA)
			return ERR_PTR(-E2BIG);
		body_size += params.launch.args.count * sizeof(struct het_cmd_arg) +
			     params.launch.data_size;
	}

	job = het_job_create(to_het_device(file->minor->dev), layout->op, body_size);
	if (!job)
		return ERR_PTR(-ENOMEM);

	job->nowait = nowait;
	err = het_encode(job, &params, file) ?: het_read_waits(job, &desc.waits);
	if (!err && desc.flags & DRM_HET_JOB_SYNC_FILE)
		err = het_job_add_fence(job, file, desc.sync_file);
	if (!err && desc.flags & DRM_HET_JOB_EVENT)
		err = het_job_add_event(job, file);
	if (err) {
		het_job_discard(job);
		return ERR_PTR(err);
	}
	return job;
}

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

/*
 * Unless @last is NULL, it gets a reference to the last job of an accepted batch. With @nowait, a
 * batch that can't be taken without a wait for pages is refused with -EAGAIN.
 */
int het_submit(struct drm_file *file, struct drm_het_submit *args, bool nowait,
	       struct het_job **last)
{
	struct het_device *hdev = to_het_device(file->minor->dev);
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
		jobs[made] = het_job_from_user(file, &args->jobs, made, nowait);
		err = PTR_ERR_OR_ZERO(jobs[made]);
		if (err)
			break;
	}
	if (!err)
		err = het_push(hdev, file->driver_priv, args, jobs, last);

	while (err && made)
		het_job_discard(jobs[--made]);
	if (jobs != few)
		kfree(jobs);
	return err;
}

int het_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	return het_submit(file, data, false, NULL);
}
