// SPDX-License-Identifier: GPL-2.0
/* How jobs end: by the device's reply, by cancellation, by the watchdog or with the device. */

#include "het_queue.h"
#include "het_register.h"
#include "het_trace.h"

/* Restarts an issued job's time limit. One that is cancelled may need long to finish its slice. */
void het_job_progress(struct het_job *job)
{
	job->queue->progress = jiffies;
}

/* The device's reply, or the lack of a command, may say that it doesn't have registered pages. */
static void het_job_settle_registrations(struct het_job *job)
{
	struct het_registration *reg = job->inputs ? job->inputs->registration : NULL;

	if (job->op == HET_OP_CLOSE && !job->error)
		het_registration_end_all(job->hdev, job->queue->ctx);
	else if (reg && (job->op == HET_OP_REGISTER ? job->error : !job->error))
		het_registration_end(reg);
}

/**
 * het_job_land() - Gives a queued or issued job its result.
 * @job: The device will never touch its windows again.
 * @error: Zero or a positive errno. For a cancelled job, the cause of that takes its place.
 * @text: Why, or NULL. It must last as long as the job.
 */
void het_job_land(struct het_job *job, int error, const char *text)
{
	struct het_device *hdev = job->hdev;
	struct het_queue *queue = job->queue;

	lockdep_assert_held(&hdev->lock);

	if (job->state == HET_JOB_ISSUED) {
		__clear_bit(job->id % HET_MAX_IN_FLIGHT, hdev->taken);
		hdev->in_flight[job->id % HET_MAX_IN_FLIGHT] = NULL;
		hdev->in_flight_count--;
		queue->ctx->user->in_flight--;
		queue->ctx->in_flight--;
		queue->in_flight--;
		queue->launches -= job->op == HET_OP_LAUNCH;
		list_del_init(&job->notice_link);
		het_mirror_release(job);
	} else {
		het_job_drop_command(job);
		het_queue_wake(hdev, queue);
	}

	WRITE_ONCE(job->state, HET_JOB_LANDED);
	if (job->cancel_error) {
		job->error = error ? job->cancel_error : 0;
	} else {
		job->error = error;
		job->text = text;
	}
	het_job_settle_registrations(job);
	if (job->inputs)
		wake_up_all(&job->inputs->changed);
}

/* Fails a job with @error and the constant @text, unless it is too late for that. */
void het_job_cancel(struct het_job *job, int error, const char *text)
{
	lockdep_assert_held(&job->hdev->lock);

	if (job->state == HET_JOB_QUEUED) {
		het_job_land(job, error, text);
	} else if (job->state == HET_JOB_ISSUED && !job->cancel_error) {
		if (job == het_queue_head(job->queue))
			het_job_progress(job);
		WRITE_ONCE(job->cancel_error, error);
		job->text = text;
		if (job->inputs)
			wake_up_all(&job->inputs->changed);
		/* Cancelling that would leave the context's memory on the device. */
		if (job->op != HET_OP_CLOSE)
			het_job_notice(job, HET_OP_CANCEL);
	}
}

static void het_job_count(const struct het_job *job)
{
	struct het_counters *counters = &job->hdev->counters;

	if (job->op == HET_OP_CLOSE)
		return;

	if (job->error) {
		counters->jobs_failed++;
		counters->jobs_timed_out += job->error == ETIMEDOUT;
		return;
	}
	counters->jobs_completed++;
	if (job->direction == HET_OP_UPLOAD)
		counters->bytes_up += job->bytes;
	else if (job->direction == HET_OP_DOWNLOAD)
		counters->bytes_down += job->bytes;
}

static void het_job_publish(struct het_job *job, struct het_queue *queue)
{
	struct drm_het_result *result;

	if (queue->status) {
		result = &queue->status->results[job->seqno % DRM_HET_QUEUE_DEPTH];
		result->run_ns = job->run_ns;
		result->error = job->error;
		result->flags = job->result_flags;
		/* Pairs with the client's acquiring load, before it reads the result and data. */
		smp_store_release(&queue->status->ended, job->seqno);
	}
	if (job->event) {
		job->event->event.queue = queue->id;
		job->event->event.error = job->error;
		job->event->event.seqno = job->seqno;
		job->event->event.run_ns = job->run_ns;
		drm_send_event(&job->hdev->drm, &job->event->base);
	}
	het_uring_notify(job);
	complete_all(&job->done);
}

static void het_job_end(struct het_job *job, struct het_queue *queue)
{
	if (!job->follows) {
		queue->batch_error = 0;
		queue->batch_run_ns = 0;
	}
	queue->batch_error = queue->batch_error ?: job->error;
	queue->batch_run_ns += job->run_ns;
	job->batch_error = queue->batch_error;
	job->batch_run_ns = queue->batch_run_ns;

	queue->ended++;
	queue->issued = max(queue->issued, queue->ended);
	queue->progress = jiffies;
	queue->advanced = jiffies;
	queue->ctx->pending--;
	WRITE_ONCE(job->state, HET_JOB_ENDED);
	het_job_count(job);
	het_trace_job(done, job);
	job->queue = NULL;
	het_queue_wake_all(job->hdev, &job->sleepers);
	het_device_finish_one(job->hdev);

	het_job_publish(job, queue);
	het_job_unuse(job);
}

/*
 * Ends a busy queue's first jobs, as far as they can. That may free an abandoned queue. Each that
 * the device never had takes one from @budget. Returns false if that ran out first.
 */
bool het_queue_retire(struct het_queue *queue, unsigned int *budget)
{
	struct het_job *job;

	while (queue->ended < queue->seqno) {
		job = het_queue_head(queue);
		if (job->state != HET_JOB_LANDED || job->accesses || queue->ctx->revoking)
			return true;
		if (!job->id && !*budget)
			return false;
		*budget -= !job->id;
		het_job_end(job, queue);
	}

	list_del_init(&queue->link);
	if (queue->abandoned)
		het_queue_abandon(queue);
	return true;
}

/*
 * Cancels jobs that make no progress, and resets a device that doesn't give them up. A client's own
 * limit never shortens that second wait, or any client could cause resets.
 */
void het_sched_watch(struct het_device *hdev)
{
	u32 limit_ms = READ_ONCE(hdev->timeout_ms);
	struct het_queue *queue;
	struct het_job *job;
	u32 own_ms;

	lockdep_assert_held(&hdev->lock);

	list_for_each_entry(queue, &hdev->busy_queues, link) {
		job = het_queue_head(queue);
		if (job->state != HET_JOB_ISSUED)
			continue;
		if (queue->told && job->op == HET_OP_LAUNCH && !job->cancel_error)
			het_job_progress(job);

		own_ms = job->cancel_error ? limit_ms : min_not_zero(queue->timeout_ms, limit_ms);
		if (time_is_after_eq_jiffies(queue->progress + msecs_to_jiffies(own_ms)))
			continue;

		if (job->cancel_error) {
			het_device_reset(hdev, "it didn't give up a cancelled job");
			return;
		}
		het_job_cancel(job, ETIMEDOUT, "it made no progress within its time limit");
	}
}

/* Only for a device that will never touch the jobs' windows again, and that isn't up. */
void het_sched_fail_all(struct het_device *hdev, int error, const char *text)
{
	unsigned int place;

	lockdep_assert_held(&hdev->lock);

	for_each_set_bit(place, hdev->taken, HET_MAX_IN_FLIGHT)
		het_job_land(hdev->in_flight[place], error, text);

	hdev->lost_epoch = hdev->info.epoch;
	hdev->lost_error = error;
	hdev->lost_text = text;
	het_queue_wake_all(hdev, &hdev->fenced_queues);
	het_sched_run(hdev);
}
