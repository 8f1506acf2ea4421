// SPDX-License-Identifier: GPL-2.0
/*
 * Shares out device time. Among the queues with a launch to run, those of the highest priority
 * compete, and their contexts stay within a few slices of each other in weighted device time. All
 * other launches are held, but for a slice now and then so that none starves.
 */

#include <linux/capability.h>
#include <linux/math64.h>
#include <linux/pid.h>

#include "het_queue.h"

/* How far a context may get ahead, and the most credit that it can save up. */
#define HET_SLACK_NS	(10 * NSEC_PER_MSEC)
/* A launch that reports no device time for this long may be stuck, so it holds up no others. */
#define HET_SILENCE	(HZ / 2)

/* How long a lower priority waits for its next slice. */
#define HET_PATIENCE	(HZ / 10)

/* What DRM_IOCTL_HET_SET_SHARE has said about a process. */
struct het_share {
	struct list_head link;
	struct pid *pid;
	int priority;
	u32 weight;
};

/* Notes that an issued job has taken @run_ns of the device's time so far. */
void het_share_charge(struct het_job *job, u64 run_ns)
{
	struct het_context *ctx = job->queue->ctx;
	u64 more = run_ns - job->run_ns;

	if (run_ns <= job->run_ns)
		return;

	job->run_ns = run_ns;
	job->queue->advanced = jiffies;
	job->hdev->counters.busy_ns += more;
	if (job->op == HET_OP_LAUNCH) {
		job->queue->outranked = 0;
		ctx->compute_ns += more;
		ctx->vtime += div_u64(more * DRM_HET_DEFAULT_WEIGHT, ctx->weight);
	} else {
		ctx->copy_ns += more;
	}
}

static int het_queue_level(const struct het_queue *queue)
{
	return queue->ctx->priority + queue->priority;
}

static bool het_queue_competes(struct het_device *hdev, const struct het_queue *queue)
{
	const struct het_job *job = het_queue_head(queue);

	if (job->op != HET_OP_LAUNCH || job->cancel_error)
		return false;
	if (job->state == HET_JOB_ISSUED)
		return queue->told || time_is_after_jiffies(queue->advanced + HET_SILENCE);
	return job->state == HET_JOB_QUEUED && het_queue_can_start(hdev, queue);
}

/* Sets each busy queue's &het_queue.held. If any compete, one of them is left to run. */
void het_share_decide(struct het_device *hdev)
{
	u64 floor = max(hdev->vclock, HET_SLACK_NS) - HET_SLACK_NS, least = 0;
	struct het_queue *queue;
	int top = INT_MIN, level;

	lockdep_assert_held(&hdev->lock);

	list_for_each_entry(queue, &hdev->busy_queues, link) {
		queue->ctx->vtime = max(queue->ctx->vtime, floor);
		level = het_queue_level(queue);
		if (level < top || !het_queue_competes(hdev, queue))
			continue;
		if (level > top || queue->ctx->vtime < least)
			least = queue->ctx->vtime;
		top = level;
	}
	hdev->vclock = max(hdev->vclock, least);

	list_for_each_entry(queue, &hdev->busy_queues, link) {
		level = het_queue_level(queue);
		if (level < top) {
			queue->outranked = queue->outranked ?: jiffies | 1;
			queue->held = time_is_after_jiffies(queue->outranked + HET_PATIENCE);
		} else {
			queue->outranked = 0;
			queue->held = level == top && queue->ctx->vtime > least + HET_SLACK_NS;
		}
	}
}

static void het_share_forget(struct het_share *share)
{
	list_del(&share->link);
	put_pid(share->pid);
	kfree(share);
}

void het_share_forget_all(struct het_device *hdev)
{
	while (!list_empty(&hdev->shares))
		het_share_forget(list_first_entry(&hdev->shares, struct het_share, link));
}

/* Gives a new context the share of its process. */
void het_share_apply(struct het_device *hdev, struct het_context *ctx)
{
	struct het_share *share;

	lockdep_assert_held(&hdev->share_lock);

	ctx->weight = DRM_HET_DEFAULT_WEIGHT;
	list_for_each_entry(share, &hdev->shares, link) {
		if (share->pid == ctx->pid) {
			ctx->priority = share->priority;
			ctx->weight = share->weight;
		}
	}
}

/* Keeps a share for the contexts that the process will open, in place of stale ones. */
static struct het_share *het_share_remember(struct het_device *hdev,
					    const struct drm_het_set_share *args)
{
	struct het_share *share = kmalloc(sizeof(*share), GFP_KERNEL_ACCOUNT), *old, *next;

	if (!share)
		return ERR_PTR(-ENOMEM);

	share->pid = find_get_pid(args->pid);
	share->priority = args->priority;
	share->weight = args->weight;
	if (!share->pid || !pid_has_task(share->pid, PIDTYPE_TGID)) {
		put_pid(share->pid);
		kfree(share);
		return ERR_PTR(-ESRCH);
	}

	list_for_each_entry_safe(old, next, &hdev->shares, link) {
		if (old->pid == share->pid || !pid_has_task(old->pid, PIDTYPE_TGID))
			het_share_forget(old);
	}
	list_add(&share->link, &hdev->shares);
	return share;
}

int het_set_share_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct drm_het_set_share *args = data;
	struct het_share *share = NULL;
	struct het_context *ctx;

	if (args->flags || args->pid < 0 || args->weight > DRM_HET_MAX_WEIGHT ||
	    args->priority < DRM_HET_PRIORITY_LOW || args->priority > DRM_HET_PRIORITY_HIGH)
		return -EINVAL;
	if (!capable(CAP_SYS_NICE))
		return -EACCES;
	args->weight = args->weight ?: DRM_HET_DEFAULT_WEIGHT;

	guard(mutex)(&hdev->share_lock);
	if (args->pid)
		share = het_share_remember(hdev, args);
	if (IS_ERR(share))
		return PTR_ERR(share);

	guard(spinlock_irq)(&hdev->lock);
	list_for_each_entry(ctx, &hdev->contexts, link) {
		if (share ? ctx->pid == share->pid : ctx == file->driver_priv) {
			ctx->priority = args->priority;
			ctx->weight = args->weight;
		}
	}
	het_sched_run(hdev);
	return 0;
}
