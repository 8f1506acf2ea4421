// SPDX-License-Identifier: GPL-2.0
/* Hands jobs to the device as their waits end and as there is room. */

#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "het_queue.h"

#define CREATE_TRACE_POINTS
#include "het_trace.h"

/*
 * How many commands may be in flight. Past a context's window only its queues with none may issue
 * one, and past the device's only contexts with none, so that stuck work leaves room for others.
 */
#define HET_QUEUE_WINDOW	32
#define HET_CONTEXT_WINDOW	48
#define HET_DEVICE_WINDOW	(HET_MAX_IN_FLIGHT * 3 / 4)

#define HET_TICK		(HZ / 20)

/* Appends to a queue that has room, which takes over the caller's reference. */
void het_sched_add(struct het_queue *queue, struct het_job *job, u64 now)
{
	struct het_job **slot = &queue->jobs[++queue->seqno % DRM_HET_QUEUE_DEPTH];

	lockdep_assert_held(&job->hdev->lock);

	het_job_put(*slot);
	*slot = job;
	job->state = HET_JOB_QUEUED;
	job->queue = queue;
	job->seqno = queue->seqno;
	job->pid = task_tgid_nr(current);
	job->submitted_ns = now;
	queue->ctx->pending++;
	if (list_empty(&queue->link))
		list_add_tail(&queue->link, &job->hdev->busy_queues);
	trace_het_job_submit(job);
}

/* Returns 0 if a queued job may run, -EINPROGRESS if not yet, and -ECANCELED if never. */
static int het_job_readiness(const struct het_job *job)
{
	int state = 0;
	u32 i;

	if (job->inputs && job->inputs->fence) {
		int status = READ_ONCE(job->inputs->fence_status);

		if (!status)
			return -EINPROGRESS;
		if (status < 0)
			state = -ECANCELED;
	}
	for (i = 0; i < job->wait_count; i++) {
		struct het_job *other = job->waits[i].job;

		if (other && other->state != HET_JOB_ENDED)
			return -EINPROGRESS;
		if (other && other->error)
			state = -ECANCELED;
	}
	return state;
}

static bool het_queue_has_room(struct het_device *hdev, const struct het_queue *queue)
{
	unsigned int of_context = queue->ctx->in_flight;

	return queue->in_flight < (of_context < HET_CONTEXT_WINDOW ? HET_QUEUE_WINDOW : 1) &&
	       hdev->in_flight_count < (of_context ? HET_DEVICE_WINDOW : HET_MAX_IN_FLIGHT);
}

/* Whether only a hold can keep a busy queue's first job, which is queued, from the device. */
bool het_queue_can_start(struct het_device *hdev, const struct het_queue *queue)
{
	return !het_job_readiness(het_queue_head(queue)) && het_queue_has_room(hdev, queue);
}

static bool het_send(struct het_device *hdev, const struct het_queue *queue, u64 id,
		     struct het_command *cmd)
{
	cmd->epoch = cpu_to_le64(hdev->wire_epoch);
	cmd->id = cpu_to_le64(id);
	cmd->context = cpu_to_le64(queue->ctx->id);
	cmd->queue = cpu_to_le32(queue->id);
	if (!hdev->ops->send(hdev->transport, cmd, le32_to_cpu(cmd->size)))
		return false;

	hdev->commands++;
	return true;
}

/* @job is the one that the notice is about, or NULL if it is about the queue. */
static bool het_send_notice(struct het_device *hdev, const struct het_queue *queue,
			    const struct het_job *job, enum het_op op)
{
	struct {
		struct het_command head;
		struct het_cmd_map map;
	} notice = { .head.op = cpu_to_le32(op), .head.size = cpu_to_le32(sizeof(notice.head)) };

	if (op == HET_OP_MAP) {
		notice.map = job->inputs->map;
		notice.head.size = cpu_to_le32(sizeof(notice));
	} else if (!(hdev->info.features & HET_FEATURE_PREEMPT)) {
		return true;
	}
	return het_send(hdev, queue, job ? job->id : 0, &notice.head);
}

/* Has HET_OP_MAP or HET_OP_CANCEL sent about an issued job, as soon as the transport has room. */
void het_job_notice(struct het_job *job, enum het_op op)
{
	job->notices |= BIT(op);
	if (list_empty(&job->notice_link))
		list_add_tail(&job->notice_link, &job->hdev->notices);
}

static void het_send_notices(struct het_device *hdev)
{
	struct het_job *job, *next;
	unsigned int op;

	list_for_each_entry_safe(job, next, &hdev->notices, notice_link) {
		for_each_set_bit(op, &job->notices, BITS_PER_LONG) {
			if (!het_send_notice(hdev, job->queue, job, op))
				return;
			job->notices &= ~BIT(op);
		}
		list_del_init(&job->notice_link);
	}
}

/* No launch is issued between a hold and its end, so it doesn't matter if the device forgets it. */
static void het_queue_tell(struct het_device *hdev, struct het_queue *queue)
{
	if (queue->held == queue->told || (queue->held && !queue->launches) ||
	    !(hdev->info.features & HET_FEATURE_PREEMPT) ||
	    !het_send_notice(hdev, queue, NULL, queue->held ? HET_OP_HOLD : HET_OP_RESUME))
		return;

	queue->told = queue->held;
	queue->advanced = jiffies;
	hdev->counters.preemptions += queue->held;
	if (queue->ended < queue->issued)
		het_job_progress(het_queue_head(queue));
}

static bool het_job_issue(struct het_device *hdev, struct het_job *job, u64 *now)
{
	unsigned int place = find_first_zero_bit(hdev->taken, HET_MAX_IN_FLIGHT);
	struct het_queue *queue = job->queue;
	u64 id = (hdev->commands + 1) * HET_MAX_IN_FLIGHT + place;

	/* Before the device can see it, since its run time is checked against this. */
	if (!*now)
		*now = ktime_get_ns();
	if (!het_send(hdev, queue, id, job->cmd))
		return false;

	__set_bit(place, hdev->taken);
	hdev->in_flight[place] = job;
	hdev->in_flight_count++;
	queue->ctx->in_flight++;
	queue->ctx->used = true;
	if (!queue->in_flight++) {
		queue->progress = jiffies;
		queue->advanced = jiffies;
	}
	queue->launches += job->op == HET_OP_LAUNCH;

	job->state = HET_JOB_ISSUED;
	job->id = id;
	job->issued_ns = *now;
	het_job_drop_command(job);
	trace_het_job_issue(job);
	return true;
}

/* Issues all that a queue can. Returns whether it has cancelled a job. */
static bool het_queue_issue(struct het_device *hdev, struct het_queue *queue, u64 *now)
{
	bool cancelled = false;
	struct het_job *job;
	int state;

	for (; queue->issued < queue->seqno; queue->issued++) {
		job = het_queue_job(queue, queue->issued + 1);
		if (job->state != HET_JOB_QUEUED)
			continue;

		state = het_job_readiness(job);
		if (state == -ECANCELED) {
			het_job_cancel(job, ECANCELED, "something that it waited for failed");
			cancelled = true;
		} else if (state || !het_queue_has_room(hdev, queue) ||
			   (job->op == HET_OP_LAUNCH && (queue->held || queue->told)) ||
			   !het_job_issue(hdev, job, now)) {
			break;
		}
	}
	return cancelled;
}

/* Ends the jobs that can end, and gives the device all that is ready and fits. */
void het_sched_run(struct het_device *hdev)
{
	struct het_queue *queue, *next;
	u64 before = hdev->commands, now = 0;
	bool again;

	lockdep_assert_held(&hdev->lock);

	do {
		list_for_each_entry_safe(queue, next, &hdev->busy_queues, link)
			het_queue_retire(queue);
		if (hdev->info.state != DRM_HET_STATE_UP)
			return;

		again = false;
		het_share_decide(hdev);
		het_send_notices(hdev);
		list_for_each_entry(queue, &hdev->busy_queues, link)
			het_queue_tell(hdev, queue);
		list_for_each_entry(queue, &hdev->busy_queues, link)
			again |= het_queue_issue(hdev, queue, &now);
	} while (again);

	if (hdev->commands != before) {
		hdev->ops->kick(hdev->transport);
		/* Queues take turns at being first for the room that comes free. */
		list_rotate_left(&hdev->busy_queues);
	}
	if (!list_empty(&hdev->busy_queues) && !timer_pending(&hdev->tick))
		mod_timer(&hdev->tick, jiffies + HET_TICK);
}
