// SPDX-License-Identifier: GPL-2.0
/* Copies between a window and a local server's memory. A fault there holds up no client. */

#include <linux/dma-buf.h>
#include <linux/highmem.h>
#include <linux/hmm.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "het_gem.h"
#include "het_job.h"
#include "het_local.h"

/* The longest copy that an invalidation has to wait for. */
#define HET_PIECE_PAGES	64

static bool het_copy_nofault(void *ours, char __user *theirs, size_t size, bool write)
{
	return !(write ? copy_from_user_nofault(ours, theirs, size) :
			 copy_to_user_nofault(theirs, ours, size));
}

/* Returns how many bytes it copied. That is few if the server's pages were out, and now are in. */
static ssize_t het_copy_piece(struct het_window *window, u64 offset, char __user *data, u64 size,
			      bool write)
{
	size_t lead = offset_in_page(window->start + offset), done, at, part = 0;
	pgoff_t first = (window->start + offset) >> PAGE_SHIFT;
	unsigned long pfns[HET_PIECE_PAGES];
	struct het_bo *bo = window->bo;
	bool ok = true;
	void *page;
	int err;

	size = min_t(u64, size, HET_PIECE_PAGES * PAGE_SIZE - lead);
	err = het_window_lock(window, offset, size, write, pfns);
	if (err)
		return err;

	for (done = 0; done < size; done += part) {
		at = lead + done;
		part = min_t(size_t, size - done, PAGE_SIZE - offset_in_page(at));
		if (bo && bo->base.import_attach) {
			ok = het_copy_nofault(bo->map.vaddr + window->start + offset + done,
					      data + done, part, write);
		} else {
			page = kmap_local_page(bo ? bo->pages[first + (at >> PAGE_SHIFT)] :
						    hmm_pfn_to_page(pfns[at >> PAGE_SHIFT]));
			ok = het_copy_nofault(page + offset_in_page(at), data + done, part, write);
			kunmap_local(page);
		}
		if (!ok)
			break;
	}
	het_window_unlock(window);

	if (!ok && (write ? fault_in_readable(data + done, size - done) :
			    fault_in_writeable(data + done, size - done)))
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
	struct dma_buf_attachment *attach;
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

	attach = window->bo ? window->bo->base.import_attach : NULL;
	if (!attach)
		return het_copy_rows(window, copy);

	err = dma_buf_begin_cpu_access(attach->dmabuf, window->bo->dir);
	if (err)
		return err;
	err = het_copy_rows(window, copy);
	return dma_buf_end_cpu_access(attach->dmabuf, window->bo->dir) ?: err;
}
