// SPDX-License-Identifier: GPL-2.0
/* What a job owns, and when it gives that back. */

#include <linux/sync_file.h>

#include <drm/drm_drv.h>

#include "het_job.h"
#include "het_register.h"

/* Makes a job whose command has @body_size zeroed bytes after its start. NULL without memory. */
struct het_job *het_job_create(struct het_device *hdev, u32 op, size_t body_size)
{
	size_t size = ALIGN(sizeof(struct het_command) + body_size, 8);
	struct het_job *job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);

	if (!job)
		return NULL;

	job->cmd = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!job->cmd) {
		kfree(job);
		return NULL;
	}

	kref_init(&job->ref);
	refcount_set(&job->users, 1);
	init_completion(&job->done);
	INIT_LIST_HEAD(&job->notice_link);
	INIT_LIST_HEAD(&job->watchers);
	INIT_LIST_HEAD(&job->sleepers);
	job->hdev = hdev;
	job->op = op;
	job->cmd->op = cpu_to_le32(op);
	job->cmd->size = cpu_to_le32(size);
	return job;
}

static void het_inputs_release(struct work_struct *work)
{
	struct het_inputs *inputs = container_of(work, struct het_inputs, release_work);
	struct het_job *job = inputs->job;

	while (inputs->window_count)
		het_window_fini(&inputs->windows[--inputs->window_count]);
	if (inputs->fence) {
		dma_fence_remove_callback(inputs->fence, &inputs->fence_cb);
		dma_fence_put(inputs->fence);
	}
	if (inputs->registration)
		het_registration_put(inputs->registration);
	het_user_put(inputs->user);
	mutex_destroy(&inputs->prepare_lock);
	kfree(inputs);

	drm_dev_put(&job->hdev->drm);
	het_job_put(job);
}

/* Makes room for a fence and some windows. Only the first call for a job does anything. */
int het_job_add_inputs(struct het_job *job, struct drm_file *file, unsigned int max_windows)
{
	struct het_context *ctx = file->driver_priv;
	struct het_inputs *inputs;

	if (job->inputs)
		return 0;

	inputs = kzalloc(struct_size(inputs, windows, max_windows), GFP_KERNEL_ACCOUNT);
	if (!inputs)
		return -ENOMEM;

	INIT_WORK(&inputs->release_work, het_inputs_release);
	INIT_WORK(&inputs->fault_work, het_mirror_work);
	mutex_init(&inputs->prepare_lock);
	init_waitqueue_head(&inputs->changed);
	kref_get(&ctx->user->ref);
	inputs->user = ctx->user;
	drm_dev_get(&job->hdev->drm);
	inputs->job = het_job_get(job);
	job->inputs = inputs;
	return 0;
}

/* Under the fence's lock, which other drivers take inside locks that ending a job needs. */
static void het_fence_signalled(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	struct het_inputs *inputs = container_of(cb, struct het_inputs, fence_cb);

	WRITE_ONCE(inputs->fence_status, fence->error ?: 1);
	queue_work(het_wq, &inputs->job->hdev->fence_work);
}

int het_job_add_fence(struct het_job *job, struct drm_file *file, int sync_file)
{
	struct het_inputs *inputs;
	int err = het_job_add_inputs(job, file, 0);

	if (err)
		return err;

	inputs = job->inputs;
	inputs->fence = sync_file_get_fence(sync_file);
	if (!inputs->fence)
		return -EBADF;
	if (dma_fence_add_callback(inputs->fence, &inputs->fence_cb, het_fence_signalled))
		inputs->fence_status = dma_fence_get_status(inputs->fence);
	return 0;
}

int het_job_add_event(struct het_job *job, struct drm_file *file)
{
	struct het_event *event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT);

	if (!event)
		return -ENOMEM;

	event->event.base.type = DRM_HET_EVENT_JOB;
	event->event.base.length = sizeof(event->event);
	if (drm_event_reserve_init(&job->hdev->drm, file, &event->base, &event->event.base)) {
		kfree(event);
		return -EBUSY;
	}
	job->event = event;
	return 0;
}

/* Jobs that have ended thus hold no others, which bounds the recursion. */
void het_job_drop_command(struct het_job *job)
{
	while (job->wait_count)
		het_job_put(job->waits[--job->wait_count].job);
	kfree(job->waits);
	job->waits = NULL;
	kfree(job->cmd);
	job->cmd = NULL;
}

void het_job_unuse(struct het_job *job)
{
	if (job->inputs && refcount_dec_and_test(&job->users))
		queue_work(het_wq, &job->inputs->release_work);
}

/* Frees a job that was never submitted. */
void het_job_discard(struct het_job *job)
{
	if (job->event)
		drm_event_cancel_free(&job->hdev->drm, &job->event->base);
	het_job_drop_command(job);
	if (job->op == HET_OP_REGISTER && job->inputs && job->inputs->registration)
		het_registration_undo(job->inputs->registration);
	if (job->inputs)
		het_inputs_release(&job->inputs->release_work);
	het_job_put(job);
}

static void het_job_release(struct kref *ref)
{
	struct het_job *job = container_of(ref, struct het_job, ref);

	kfree(job->reply_text);
	kfree(job);
}

void het_job_put(struct het_job *job)
{
	if (job)
		kref_put(&job->ref, het_job_release);
}
