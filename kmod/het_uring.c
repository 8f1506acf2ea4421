// SPDX-License-Identifier: GPL-2.0
/* io_uring commands. Whoever takes one off its job's list completes it, which makes that once. */

#include <linux/io_uring/cmd.h>
#include <linux/uaccess.h>

#include "het_queue.h"

/**
 * struct het_watcher - A command that waits for a job.
 * @link: In &het_job.watchers, or empty.
 * @job: A reference to it.
 * @batch: Whether the result is that of the job's whole batch.
 * @big: Whether the ring has room for the run time.
 */
struct het_watcher {
	struct list_head link;
	struct het_job *job;
	bool batch;
	bool big;
};

static struct het_watcher *het_watcher_of(struct io_uring_cmd *cmd)
{
	return io_uring_cmd_to_pdu(cmd, struct het_watcher);
}

static void het_uring_done(struct io_uring_cmd *cmd, int error, u64 run_ns, unsigned int flags)
{
	struct het_watcher *watcher = het_watcher_of(cmd);

	het_job_put(watcher->job);
#ifdef HET_HAVE_URING_DONE32
	if (watcher->big)
		io_uring_cmd_done32(cmd, -error, run_ns, flags);
	else
		io_uring_cmd_done(cmd, -error, flags);
#else
	io_uring_cmd_done(cmd, -error, run_ns, flags);
#endif
}

static void het_uring_complete(struct io_uring_cmd *cmd, unsigned int flags)
{
	struct het_watcher *watcher = het_watcher_of(cmd);
	struct het_job *job = watcher->job;

	if (watcher->batch)
		het_uring_done(cmd, job->batch_error, job->batch_run_ns, flags);
	else
		het_uring_done(cmd, job->error, job->run_ns, flags);
}

#ifdef HET_HAVE_URING_FROM_TW
static void het_uring_task_work(struct io_tw_req req, io_tw_token_t token)
{
	het_uring_complete(io_uring_cmd_from_tw(req), IO_URING_CMD_TASK_WORK_ISSUE_FLAGS);
}
#else
#define het_uring_task_work	het_uring_complete
#endif

/* For a job that has ended. */
void het_uring_notify(struct het_job *job)
{
	struct het_watcher *watcher, *next;

	list_for_each_entry_safe(watcher, next, &job->watchers, link) {
		list_del_init(&watcher->link);
		io_uring_cmd_do_in_task_lazy((void *)watcher - offsetof(struct io_uring_cmd, pdu),
					     het_uring_task_work);
	}
}

/* io_uring asks again until the command is complete, so one that isn't listed yet can be left. */
static void het_uring_cancel(struct het_device *hdev, struct io_uring_cmd *cmd, unsigned int flags)
{
	struct het_watcher *watcher = het_watcher_of(cmd);
	bool listed;

	spin_lock_irq(&hdev->lock);
	listed = !list_empty(&watcher->link);
	list_del_init(&watcher->link);
	spin_unlock_irq(&hdev->lock);

	if (listed)
		het_uring_done(cmd, ECANCELED, 0, flags);
}

static struct het_job *het_uring_submit(struct drm_file *file, const void *sqe_cmd, bool nowait)
{
	struct drm_het_submit __user *user;
	struct drm_het_uring_submit where;
	struct drm_het_submit args;
	struct het_job *last;
	int err;

	memcpy(&where, sqe_cmd, sizeof(where));
	/* The SQE is the client's to change. */
	barrier();
	if (where.pad || where.size < sizeof(args))
		return ERR_PTR(-EINVAL);
	if (where.size > PAGE_SIZE)
		return ERR_PTR(-E2BIG);

	user = u64_to_user_ptr(where.submit);
	err = put_user(0, &user->seqno) ?:
	      copy_struct_from_user(&args, sizeof(args), user, where.size) ?:
	      het_submit(file, &args, nowait, &last);
	if (err)
		return ERR_PTR(err);

	/* It was writable just now. If the client has changed that, the batch runs all the same. */
	put_user(args.seqno, &user->seqno);
	return last;
}

static struct het_job *het_uring_wait(struct drm_file *file, const void *sqe_cmd)
{
	struct het_device *hdev = to_het_device(file->minor->dev);
	struct drm_het_point point;

	memcpy(&point, sqe_cmd, sizeof(point));
	/* Taking the lock also keeps the compiler from reading the SQE again. */
	guard(spinlock_irq)(&hdev->lock);
	if (hdev->info.state == DRM_HET_STATE_GONE)
		return ERR_PTR(-ENODEV);
	return het_job_find(file->driver_priv, &point);
}

int het_uring_cmd(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	struct drm_file *file = cmd->file->private_data;
	struct het_device *hdev = to_het_device(file->minor->dev);
	struct het_watcher *watcher = het_watcher_of(cmd);
	struct het_job *job;

	if (issue_flags & IO_URING_F_CANCEL) {
		het_uring_cancel(hdev, cmd, issue_flags);
		return 0;
	}

	/* The other bits are io_uring's own, such as the one for a deferred command. */
	if (cmd->flags & IORING_URING_CMD_MASK)
		return -EINVAL;
	if (cmd->cmd_op == DRM_HET_URING_SUBMIT)
		job = het_uring_submit(file, cmd->sqe->cmd, issue_flags & IO_URING_F_NONBLOCK);
	else if (cmd->cmd_op == DRM_HET_URING_WAIT)
		job = het_uring_wait(file, cmd->sqe->cmd);
	else
		return -ENOTTY;
	if (IS_ERR(job))
		return PTR_ERR(job);

	INIT_LIST_HEAD(&watcher->link);
	watcher->job = job;
	watcher->batch = cmd->cmd_op == DRM_HET_URING_SUBMIT;
	watcher->big = issue_flags & IO_URING_F_CQE32;
	io_uring_cmd_mark_cancelable(cmd, issue_flags);

	spin_lock_irq(&hdev->lock);
	if (job->state != HET_JOB_ENDED) {
		list_add_tail(&watcher->link, &job->watchers);
		job = NULL;
	}
	spin_unlock_irq(&hdev->lock);

	if (job)
		io_uring_cmd_do_in_task_lazy(cmd, het_uring_task_work);
	return -EIOCBQUEUED;
}
