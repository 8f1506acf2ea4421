// SPDX-License-Identifier: GPL-2.0
/* Hands jobs to the device as their waits end, and ends them by the device's messages. */

#include <linux/ctype.h>
#include <linux/timekeeping.h>

#include "het_job.h"
#include "het_queue.h"
#include "het_sched.h"

#define CREATE_TRACE_POINTS
#include "het_trace.h"

/* Enough to hide the round trip between a queue's jobs, and to leave room for other queues. */
#define HET_QUEUE_WINDOW	8

#define het_complain(hdev, ...)	dev_err_ratelimited((hdev)->drm.dev, __VA_ARGS__)

/* A job on any of the lists has one reference for that, which this drops. */
static void het_job_end(struct het_job *job, int error, const char *text)
{
	lockdep_assert_held(&job->hdev->lock);

	list_del_init(&job->link);
	job->error = error;
	if (error)
		job->text = kstrdup_const(text, GFP_KERNEL);
	trace_het_job_done(job);

	het_job_drop_inputs(job);
	complete_all(&job->done);
	het_job_put(job);
}

static void het_job_land(struct het_job *job, int error, const char *text)
{
	job->hdev->in_flight_count--;
	if (job->queue)
		job->queue->in_flight--;
	job->queue = NULL;
	het_job_end(job, error, text);
}

static void het_job_accept(struct het_job *job, struct het_context *ctx, struct list_head *list)
{
	lockdep_assert_held(&job->hdev->lock);

	job->cmd->epoch = cpu_to_le64(job->hdev->wire_epoch);
	job->cmd->id = cpu_to_le64(++job->hdev->last_command);
	job->cmd->context = cpu_to_le64(ctx->id);
	list_add_tail(&het_job_get(job)->link, list);
	trace_het_job_submit(job);
}

static bool het_job_issue(struct het_device *hdev, struct het_job *job)
{
	if (hdev->in_flight_count >= 64)
		return false;

	job->issued_ns = ktime_get_ns();
	if (!hdev->ops->send(hdev->transport, job->cmd, job->cmd_size))
		return false;

	list_move_tail(&job->link, &hdev->in_flight);
	hdev->in_flight_count++;
	trace_het_job_issue(job);
	return true;
}

/* Returns 0 if the job may run, -EINPROGRESS if not yet, and -ECANCELED if never. */
static int het_job_readiness(const struct het_job *job)
{
	int state = 0;
	u32 i;

	for (i = 0; i < job->wait_count; i++) {
		struct het_job *other = job->waits[i].job;

		if (!other)
			continue;
		if (!completion_done(&other->done))
			return -EINPROGRESS;
		if (other->error)
			state = -ECANCELED;
	}
	return state;
}

/* Issues or cancels the first job of a backlog, and returns whether it did. */
static bool het_queue_step(struct het_device *hdev, struct het_queue *queue)
{
	struct het_job *job = list_first_entry(&queue->backlog, struct het_job, link);
	int state = het_job_readiness(job);

	/* A cancelled job too ends only after those before it. */
	if (state == -ECANCELED && !queue->in_flight) {
		het_job_end(job, ECANCELED, "a job that it waited for failed");
		return true;
	}
	if (state || queue->in_flight >= HET_QUEUE_WINDOW || !het_job_issue(hdev, job))
		return false;

	job->queue = queue;
	queue->in_flight++;
	queue->ctx->used = true;
	return true;
}

/* Gives the device all that is ready and fits, one job from each queue in turn. */
void het_sched_run(struct het_device *hdev)
{
	unsigned int before = hdev->in_flight_count;
	struct het_queue *queue, *next_queue;
	struct het_job *job, *next_job;
	bool progress;

	lockdep_assert_held(&hdev->lock);

	if (!hdev->transport)
		return;

	list_for_each_entry_safe(job, next_job, &hdev->closing, link) {
		if (!het_job_issue(hdev, job))
			break;
	}

	do {
		LIST_HEAD(served);

		progress = false;
		list_for_each_entry_safe(queue, next_queue, &hdev->busy_queues, link) {
			if (!het_queue_step(hdev, queue))
				continue;

			progress = true;
			list_del_init(&queue->link);
			if (!list_empty(&queue->backlog))
				list_add_tail(&queue->link, &served);
		}
		list_splice_tail(&served, &hdev->busy_queues);
	} while (progress);

	if (hdev->in_flight_count != before)
		hdev->ops->kick(hdev->transport);
}

/* Appends to a queue's backlog. het_sched_run() must follow. */
void het_sched_add(struct het_device *hdev, struct het_queue *queue, struct het_job *job)
{
	job->cmd->queue = cpu_to_le32(queue->id);
	het_job_accept(job, queue->ctx, &queue->backlog);
	if (list_empty(&queue->link))
		list_add_tail(&queue->link, &hdev->busy_queues);
}

static void het_fail_list(struct list_head *list, int error, const char *text)
{
	while (!list_empty(list))
		het_job_end(list_first_entry(list, struct het_job, link), error, text);
}

/* Cancels the queue's backlog. Its jobs in flight go on without it. */
void het_sched_detach_queue(struct het_device *hdev, struct het_queue *queue)
{
	struct het_job *job;

	lockdep_assert_held(&hdev->lock);

	list_del_init(&queue->link);
	het_fail_list(&queue->backlog, ECANCELED, "its queue was destroyed");
	list_for_each_entry(job, &hdev->in_flight, link) {
		if (job->queue == queue)
			job->queue = NULL;
	}
}

/* Has the device free the memories of a context that has no queues left. */
void het_sched_close_context(struct het_device *hdev, struct het_context *ctx)
{
	if (!ctx->used || !hdev->transport)
		return;

	het_job_accept(ctx->close_job, ctx, &hdev->closing);
	het_sched_run(hdev);
}

/* Only for a device that will never touch the jobs' buffers again. */
void het_sched_fail_all(struct het_device *hdev, int error, const char *text)
{
	struct het_queue *queue, *next;

	lockdep_assert_held(&hdev->lock);

	while (!list_empty(&hdev->in_flight))
		het_job_land(list_first_entry(&hdev->in_flight, struct het_job, link), error, text);

	list_for_each_entry_safe(queue, next, &hdev->busy_queues, link) {
		list_del_init(&queue->link);
		het_fail_list(&queue->backlog, error, text);
	}
	het_fail_list(&hdev->closing, error, text);
}

/* The device's text reaches terminals and logs, so it is ended and kept to printable ASCII. */
static void het_clean_text(char *text, size_t size)
{
	text[size - 1] = '\0';
	for (; *text; text++) {
		if (!isascii(*text) || !isprint(*text))
			*text = '?';
	}
}

static void het_on_hello(struct het_device *hdev, struct het_msg_hello *hello)
{
	u64 epoch = le64_to_cpu(hello->head.epoch);
	struct drm_het_info *info = &hdev->info;

	if (le32_to_cpu(hello->version) != HET_PROTOCOL_VERSION) {
		het_complain(hdev, "the device speaks version %u, not %u\n",
			     le32_to_cpu(hello->version), HET_PROTOCOL_VERSION);
		return;
	}
	if (!epoch || epoch == hdev->wire_epoch) {
		het_complain(hdev, "a hello without a new epoch\n");
		return;
	}

	if (hdev->wire_epoch)
		dev_info_ratelimited(hdev->drm.dev, "the device has restarted\n");
	het_sched_fail_all(hdev, ECONNRESET, "the device restarted and lost its memory");

	hdev->wire_epoch = epoch;
	info->epoch++;
	info->units = le32_to_cpu(hello->units);
	info->memory_bytes = le64_to_cpu(hello->memory_bytes);
	info->flops = le64_to_cpu(hello->flops);
	memcpy(info->uuid, hello->uuid, sizeof(info->uuid));
	het_clean_text(hello->description, sizeof(hello->description));
	strscpy_pad(info->description, hello->description);
	complete_all(&hdev->greeted);
}

static void het_on_reply(struct het_device *hdev, struct het_msg_reply *reply)
{
	u32 error = le32_to_cpu(reply->error);
	struct het_job *job;

	/* The hello has already failed that job. */
	if (le64_to_cpu(reply->head.epoch) != hdev->wire_epoch)
		return;

	list_for_each_entry(job, &hdev->in_flight, link) {
		if (job->cmd->id != reply->id)
			continue;

		job->run_ns = min(le64_to_cpu(reply->run_ns), ktime_get_ns() - job->issued_ns);
		het_clean_text(reply->text, sizeof(reply->text));
		het_job_land(job, error > MAX_ERRNO ? EPROTO : error, reply->text);
		return;
	}
	het_complain(hdev, "a reply to unknown command %llu\n", le64_to_cpu(reply->id));
}

/**
 * het_sched_receive() - Acts on one message. het_sched_run() must follow.
 * @hdev: The device that sent it.
 * @data: HET_MAX_MESSAGE_SIZE bytes, which the device may still be changing.
 * @size: How many of them the device claims to have written.
 */
void het_sched_receive(struct het_device *hdev, const void *data, size_t size)
{
	union {
		struct het_message head;
		struct het_msg_hello hello;
		struct het_msg_reply reply;
	} msg;
	u32 kind;

	static_assert(sizeof(msg) <= HET_MAX_MESSAGE_SIZE);
	lockdep_assert_held(&hdev->lock);

	memcpy(&msg, data, sizeof(msg));
	/* Keeps the compiler from reading @data again in place of the copy. */
	barrier();
	kind = le32_to_cpu(msg.head.kind);

	if (size > HET_MAX_MESSAGE_SIZE)
		het_complain(hdev, "a message that claims %zu bytes\n", size);
	else if (kind == HET_MSG_HELLO && size >= sizeof(msg.hello))
		het_on_hello(hdev, &msg.hello);
	else if (kind == HET_MSG_REPLY && size >= sizeof(msg.reply))
		het_on_reply(hdev, &msg.reply);
	else
		het_complain(hdev, "skipped a message of kind %u and %zu bytes\n", kind, size);
}
