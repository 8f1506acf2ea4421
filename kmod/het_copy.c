// SPDX-License-Identifier: GPL-2.0
/* Copies between a window and a local server's memory. Neither side's fault holds up the other. */

#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "het_job.h"
#include "het_local.h"

/* The longest copy that an invalidation has to wait for. */
#define HET_PIECE_PAGES		64
#define HET_PAGE_IN_PAGES	256

/**
 * struct het_page_in - A worker's fault on a client's pages. The server can stop waiting for it.
 * @ref: Held by both.
 * @work: It is one of the job's users.
 * @piece: What to bring in.
 * @result: -EINPROGRESS until it is done.
 * @pfns: For @piece.
 */
struct het_page_in {
	struct kref ref;
	struct work_struct work;
	struct het_piece piece;
	int result;
	unsigned long pfns[HET_PAGE_IN_PAGES];
};

static void het_page_in_release(struct kref *ref)
{
	kfree(container_of(ref, struct het_page_in, ref));
}

static void het_page_in_work(struct work_struct *work)
{
	struct het_page_in *request = container_of(work, struct het_page_in, work);
	struct het_job *job = request->piece.window->job;

	WRITE_ONCE(request->result, het_piece_fault_in(&request->piece));
	wake_up_all(&job->inputs->changed);
	kref_put(&request->ref, het_page_in_release);
	het_job_unuse(job);
}

/* Waits until up to @size bytes from the start of @piece are in, or its job is cancelled. */
static int het_page_in(const struct het_piece *piece, u64 size)
{
	struct het_page_in *request = kmalloc(sizeof(*request), GFP_KERNEL_ACCOUNT);
	struct het_job *job = piece->window->job;
	int err;

	if (!request)
		return -ENOMEM;

	kref_init(&request->ref);
	INIT_WORK(&request->work, het_page_in_work);
	request->piece = *piece;
	request->piece.size = min_t(u64, size,
				    HET_PAGE_IN_PAGES * PAGE_SIZE - het_piece_lead(piece));
	request->piece.pfns = request->pfns;
	request->result = -EINPROGRESS;
	kref_get(&request->ref);
	refcount_inc(&job->users);
	queue_work(job->inputs->user->fault_wq, &request->work);

	wait_event_killable(job->inputs->changed,
			    READ_ONCE(request->result) != -EINPROGRESS || !het_job_is_running(job));
	err = READ_ONCE(request->result);
	kref_put(&request->ref, het_page_in_release);
	return err == -EINPROGRESS ? -ECANCELED : err;
}

static bool het_copy_nofault(void *bytes, unsigned long other, size_t size, bool write)
{
	return !(write ? copy_from_user_nofault(bytes, (void __user *)other, size) :
			 copy_to_user_nofault((void __user *)other, bytes, size));
}

/* Returns how many bytes it copied. That is few if either side's pages were out, and now are in. */
static ssize_t het_copy_piece(struct het_window *window, u64 offset, char __user *data, u64 size,
			      bool write)
{
	unsigned long pfns[HET_PIECE_PAGES];
	struct het_piece piece = { window, offset, 0, write, pfns };
	size_t done;
	int err;

	piece.size = min_t(u64, size, HET_PIECE_PAGES * PAGE_SIZE - het_piece_lead(&piece));
	err = het_piece_lock(&piece, false);
	if (err)
		return err == -EAGAIN ? het_page_in(&piece, size) : err;

	done = het_piece_copy(&piece, 0, piece.size, (unsigned long)data, het_copy_nofault);
	het_piece_unlock(&piece);

	if (done < piece.size && (write ? fault_in_readable(data + done, piece.size - done) :
					  fault_in_writeable(data + done, piece.size - done)))
		return -EFAULT;
	return done;
}

static int het_copy_rows(struct het_window *window, const struct het_control_copy *copy)
{
	ssize_t copied;
	u64 row, done;

	for (row = 0; row < copy->rows; row++) {
		for (done = 0; done < copy->row_bytes; done += copied) {
			copied = het_copy_piece(window, copy->offset + row * copy->pitch + done,
						u64_to_user_ptr(copy->data + done +
								row * copy->data_pitch),
						copy->row_bytes - done,
						copy->access == HET_ACCESS_WRITE);
			if (copied < 0)
				return copied;
			if (fatal_signal_pending(current))
				return -EINTR;
			cond_resched();
		}
	}
	return 0;
}

/* The caller is one of the job's users. */
int het_copy(struct het_job *job, struct het_control_copy *copy)
{
	struct het_window *window;
	u64 span;
	int err;

	if (!copy->rows || !copy->row_bytes)
		return -EINVAL;
	if (check_mul_overflow(copy->rows - 1, copy->pitch, &span) ||
	    check_add_overflow(span, copy->row_bytes, &span))
		return -ERANGE;

	window = het_window_find(job, copy->window, copy->access, copy->offset, span);
	if (IS_ERR(window))
		return PTR_ERR(window);

	if (copy->pitch == copy->row_bytes && copy->data_pitch == copy->row_bytes) {
		copy->row_bytes = span;
		copy->rows = 1;
	}

	err = het_window_begin_cpu_access(window);
	if (err)
		return err;
	err = het_copy_rows(window, copy);
	return het_window_end_cpu_access(window) ?: err;
}
