// SPDX-License-Identifier: GPL-2.0
/* Hands jobs to the device as their waits end and as there is room. */

#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "het_queue.h"
#include "het_register.h"

#define CREATE_TRACE_POINTS
#include "het_trace.h"

/*
 * How many commands may be in flight. Past a context's window only its queues with none may issue
 * one, and past the device's only contexts with none, so that stuck work leaves room for others.
 * No user gets the last few.
 */
#define HET_QUEUE_WINDOW	32
#define HET_CONTEXT_WINDOW	48
#define HET_DEVICE_WINDOW	(HET_MAX_IN_FLIGHT * 3 / 4)
#define HET_USER_WINDOW		(HET_MAX_IN_FLIGHT * 7 / 8)

/*
 * Interrupts are off during a run, and one failure can cancel every job that is queued. So a run
 * passes over the busy queues only so often, and in a pass fails or ends only so many jobs that the
 * device never had, and one more for each queue. A worker does the rest.
 */
#define HET_PASSES		2
#define HET_JOBS_A_PASS		16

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
	job->epoch = job->hdev->info.epoch;
	job->pid = task_tgid_nr(current);
	job->submitted_ns = now;
	queue->ctx->pending++;
	job->hdev->unfinished++;
	if (job->op == HET_OP_REGISTER)
		het_registration_add(job->inputs->registration);
	if (list_empty(&queue->link))
		list_add_tail(&queue->link, &job->hdev->busy_queues);
	het_trace_job(submit, job);
}

/* Lets the scheduler visit a queue again. */
void het_queue_wake(struct het_device *hdev, struct het_queue *queue)
{
	lockdep_assert_held(&hdev->lock);

	if (queue->asleep)
		list_move_tail(&queue->link, &hdev->busy_queues);
	queue->asleep = false;
}

void het_queue_wake_all(struct het_device *hdev, struct list_head *sleepers)
{
	while (!list_empty(sleepers))
		het_queue_wake(hdev, list_first_entry(sleepers, struct het_queue, link));
}

/*
 * Returns 0 if a queued job may run, and -ECANCELED if it never may. With -EINPROGRESS, @sleepers
 * is the list in which to wait.
 */
static int het_job_readiness(const struct het_job *job, struct list_head **sleepers)
{
	int state = 0;
	u32 i;

	if (job->inputs && job->inputs->fence) {
		int status = READ_ONCE(job->inputs->fence_status);

		*sleepers = &job->hdev->fenced_queues;
		if (!status)
			return -EINPROGRESS;
		if (status < 0)
			state = -ECANCELED;
	}
	for (i = 0; i < job->wait_count; i++) {
		struct het_job *other = job->waits[i].job;

		if (other && other->state != HET_JOB_ENDED) {
			*sleepers = &other->sleepers;
			return -EINPROGRESS;
		}
		if (other && other->error)
			state = -ECANCELED;
	}
	return state;
}

static bool het_queue_has_room(struct het_device *hdev, const struct het_queue *queue)
{
	unsigned int of_context = queue->ctx->in_flight;

	return queue->in_flight < (of_context < HET_CONTEXT_WINDOW ? HET_QUEUE_WINDOW : 1) &&
	       queue->ctx->user->in_flight < HET_USER_WINDOW &&
	       hdev->in_flight_count < (of_context ? HET_DEVICE_WINDOW : HET_MAX_IN_FLIGHT);
}

/* Whether only a hold can keep a busy queue's first job, which is queued, from the device. */
bool het_queue_can_start(struct het_device *hdev, const struct het_queue *queue)
{
	struct list_head *sleepers;

	return het_queue_has_room(hdev, queue) &&
	       !het_job_readiness(het_queue_head(queue), &sleepers);
}

static bool het_send(struct het_device *hdev, const struct het_queue *queue, u64 id,
		     struct het_command *cmd)
{
	cmd->epoch = cpu_to_le64(hdev->wire_epoch);
	cmd->id = cpu_to_le64(id);
	cmd->context = cpu_to_le64(queue->ctx->id);
	cmd->queue = cpu_to_le32(queue->id);
	cmd->user = cpu_to_le16(queue->ctx->user->number);
	if (!hdev->ops->send(hdev->transport, cmd, le32_to_cpu(cmd->size)))
		return false;

	hdev->commands++;
	return true;
}

/* @job is the one that the notice is about, or NULL if it is about the queue. */
static bool het_send_notice(struct het_device *hdev, const struct het_queue *queue,
			    const struct het_job *job, enum het_op op)
{
	struct het_command notice = { .op = cpu_to_le32(op), .size = cpu_to_le32(sizeof(notice)) };

	if (op == HET_OP_MAP)
		return het_send(hdev, queue, job->id, &job->inputs->map->head);
	return !(hdev->info.features & HET_FEATURE_PREEMPT) ||
	       het_send(hdev, queue, job ? job->id : 0, &notice);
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
	if (queue->ended < queue->issued && !het_queue_head(queue)->cancel_error)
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
	queue->ctx->user->in_flight++;
	queue->ctx->in_flight++;
	queue->ctx->used = true;
	if (!queue->in_flight++) {
		queue->progress = jiffies;
		queue->advanced = jiffies;
	}
	queue->launches += job->op == HET_OP_LAUNCH;

	WRITE_ONCE(job->state, HET_JOB_ISSUED);
	job->id = id;
	job->issued_ns = *now;
	het_job_drop_command(job);
	het_trace_job(issue, job);
	return true;
}

/*
 * Issues all that a queue can, and puts it to sleep if it then only waits. Each job that can never
 * run fails, and takes one from @budget. Returns false if there was such a job.
 */
static bool het_queue_issue(struct het_device *hdev, struct het_queue *queue, u64 *now,
			    unsigned int *budget)
{
	struct list_head *sleepers;
	bool settled = true;
	struct het_job *job;
	int state;

	for (; queue->issued < queue->seqno; queue->issued++) {
		job = het_queue_job(queue, queue->issued + 1);
		if (job->state != HET_JOB_QUEUED)
			continue;

		state = job->epoch <= hdev->lost_epoch ? -ECONNRESET :
							 het_job_readiness(job, &sleepers);
		if (state == -EINPROGRESS) {
			queue->asleep = queue->ended == queue->issued;
			if (queue->asleep)
				list_move_tail(&queue->link, sleepers);
			break;
		}
		if (state) {
			settled = false;
			if (!*budget)
				break;
			--*budget;
		}

		if (state == -ECONNRESET)
			het_job_land(job, hdev->lost_error, hdev->lost_text);
		else if (state)
			het_job_land(job, ECANCELED, "something that it waited for failed");
		else if (hdev->info.state != DRM_HET_STATE_UP || !het_queue_has_room(hdev, queue) ||
			 (job->op == HET_OP_LAUNCH && (queue->held || queue->told)) ||
			 !het_job_issue(hdev, job, now))
			break;
	}
	return settled;
}

/* Returns false if another pass has more to do. */
static bool het_sched_pass(struct het_device *hdev, u64 *now)
{
	unsigned int budget = HET_JOBS_A_PASS;
	struct het_queue *queue, *next;
	bool settled = true;

	list_for_each_entry_safe(queue, next, &hdev->busy_queues, link) {
		budget++;
		settled &= het_queue_retire(queue, &budget);
	}

	if (hdev->info.state == DRM_HET_STATE_UP) {
		het_share_decide(hdev);
		het_send_notices(hdev);
		list_for_each_entry(queue, &hdev->busy_queues, link)
			het_queue_tell(hdev, queue);
	}

	budget = HET_JOBS_A_PASS;
	list_for_each_entry_safe(queue, next, &hdev->busy_queues, link) {
		budget++;
		settled &= het_queue_issue(hdev, queue, now, &budget);
	}
	return settled;
}

/* Ends the jobs that can end, and gives the device all that is ready and fits. */
void het_sched_run(struct het_device *hdev)
{
	u64 before = hdev->commands, now = 0;
	unsigned int passes = 0;

	lockdep_assert_held(&hdev->lock);

	while (!het_sched_pass(hdev, &now)) {
		if (++passes == HET_PASSES) {
			queue_work(het_wq, &hdev->run_work);
			break;
		}
	}

	if (hdev->commands != before) {
		hdev->ops->kick(hdev->transport);
		/* Queues take turns at being first for the room that comes free. */
		list_rotate_left(&hdev->busy_queues);
	}
	if (!list_empty(&hdev->busy_queues) && !timer_pending(&hdev->tick))
		mod_timer(&hdev->tick, jiffies + HET_TICK);
}
