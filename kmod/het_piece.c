// SPDX-License-Identifier: GPL-2.0
/*
 * Pieces of windows. Nothing of an address space is pinned for them: each is faulted in when the
 * device asks, and holds off invalidations for one copy.
 */

#include <linux/highmem.h>
#include <linux/hmm.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>

#include "het_gem.h"
#include "het_trace.h"

/* Unlike get_user_pages(), HMM would hand out pages that are hidden from the kernel. */
static bool het_range_is_secret(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct vm_area_struct *vma;

	for (; start < end && (vma = find_vma_intersection(mm, start, end)); start = vma->vm_end) {
		if (vma->vm_file && file_inode(vma->vm_file)->i_sb->s_magic == SECRETMEM_MAGIC)
			return true;
	}
	return false;
}

static bool het_piece_is_present(const struct het_piece *piece)
{
	unsigned long wanted = HMM_PFN_VALID | (piece->write ? HMM_PFN_WRITE : 0);

	for (size_t i = 0; i < het_piece_page_count(piece); i++) {
		if ((piece->pfns[i] & wanted) != wanted)
			return false;
	}
	return true;
}

/* Fills in a piece's pfns. Without @may_fault, gives -EAGAIN in place of any wait for a page. */
static int het_piece_walk(struct het_piece *piece, bool may_fault, unsigned long *seq)
{
	struct het_window *window = piece->window;
	struct hmm_range range = {
		.notifier = &window->notifier,
		.start = (window->layout.start + piece->offset) & PAGE_MASK,
		.end = PAGE_ALIGN(window->layout.start + piece->offset + piece->size),
		.hmm_pfns = piece->pfns,
	};
	int err = -EAGAIN;

	if (may_fault)
		range.default_flags = HMM_PFN_REQ_FAULT | (piece->write ? HMM_PFN_REQ_WRITE : 0);
	if (!mmget_not_zero(window->mm))
		return -ECANCELED;

	range.notifier_seq = mmu_interval_read_begin(range.notifier);
	*seq = range.notifier_seq;
	if (may_fault)
		mmap_read_lock(window->mm);
	if (may_fault || mmap_read_trylock(window->mm)) {
		err = het_range_is_secret(window->mm, range.start, range.end) ?
		      -EFAULT : hmm_range_fault(&range);
		mmap_read_unlock(window->mm);
	}
	/* The last reference closes the mapped files, which may wait for their server. */
	mmput_async(window->mm);

	if (!err && !may_fault && !het_piece_is_present(piece))
		return -EAGAIN;
	return err == -EPERM || err == -EINVAL ? -EFAULT : err;
}

/*
 * A writable entry need not be dirty, as after MADV_FREE. The folio's lock would deadlock with
 * migration, and isn't needed: truncation and writeback have to invalidate the range first.
 */
static void het_piece_dirty(const struct het_piece *piece)
{
	struct folio *folio, *last = NULL;

	for (size_t i = 0; i < het_piece_page_count(piece); i++, last = folio) {
		folio = page_folio(hmm_pfn_to_page(piece->pfns[i]));
		if (folio != last)
			folio_mark_dirty(folio);
	}
}

/* On success it holds the window's lock. */
static int het_piece_mirror(struct het_piece *piece, bool may_fault)
{
	struct het_window *window = piece->window;
	unsigned long seq;
	int err;

	for (; het_job_is_running(window->job); cond_resched()) {
		err = het_piece_walk(piece, may_fault, &seq);
		if (err == -EBUSY)
			continue;
		if (err)
			return err;

		mutex_lock(&window->lock);
		if (!mmu_interval_read_retry(&window->notifier, seq))
			return 0;
		mutex_unlock(&window->lock);
	}
	return -ECANCELED;
}

/* Brings in a piece's pages, without holding them. It runs on &het_user.fault_wq. */
int het_piece_fault_in(struct het_piece *piece)
{
	int err = het_window_prepare(piece->window);

	if (err || piece->window->bo)
		return err;

	err = het_piece_mirror(piece, true);
	if (!err)
		mutex_unlock(&piece->window->lock);
	return err;
}

/**
 * het_piece_lock() - Holds a piece in place, and its job from ending.
 * @piece: Gets its pfns.
 * @may_fault: Whether the caller is on &het_user.fault_wq, and so may wait for a client's page.
 *
 * Until het_piece_unlock(), the caller must neither fault nor wait for memory.
 *
 * Return: Zero, or a negative errno; -EAGAIN if it needs het_piece_fault_in() first.
 */
int het_piece_lock(struct het_piece *piece, bool may_fault)
{
	struct het_window *window = piece->window;
	struct het_job *job = window->job;
	struct het_device *hdev = job->hdev;
	int err = 0;

	/* Pairs with het_window_prepare(). */
	if (!smp_load_acquire(&window->prepared))
		err = may_fault ? het_window_prepare(window) : -EAGAIN;
	if (!err && !window->bo) {
		err = het_piece_mirror(piece, may_fault);
		if (err != -EAGAIN)
			trace_het_fault(hdev->minor, job->pid, piece->size, piece->write, -err);
		if (!err && piece->write)
			het_piece_dirty(piece);
	}
	if (err)
		return err;

	spin_lock_irq(&hdev->lock);
	err = het_job_is_running(job) ? 0 : -ECANCELED;
	if (!err) {
		job->accesses++;
		hdev->counters.faults += !window->bo;
		het_job_progress(job);
	}
	spin_unlock_irq(&hdev->lock);

	if (err && !window->bo)
		mutex_unlock(&window->lock);
	return err;
}

void het_piece_unlock(struct het_piece *piece)
{
	struct het_job *job = piece->window->job;

	if (!piece->window->bo)
		mutex_unlock(&piece->window->lock);

	guard(spinlock_irq)(&job->hdev->lock);
	job->accesses--;
	if (job->state == HET_JOB_LANDED)
		het_sched_run(job->hdev);
}

/*
 * Copies a locked piece's bytes @from up to @to, page by page. @other is the address that matches
 * the piece's start. Returns how far it got.
 */
size_t het_piece_copy(const struct het_piece *piece, size_t from, size_t to, unsigned long other,
		      het_copy_fn *copy)
{
	u64 start = piece->window->layout.start + piece->offset;
	struct het_bo *bo = piece->window->bo;
	size_t at, part;
	void *page;
	bool ok;

	for (; from < to; from += part) {
		at = het_piece_lead(piece) + from;
		part = min_t(size_t, to - from, PAGE_SIZE - offset_in_page(at));
		if (bo && bo->base.import_attach) {
			ok = copy(bo->map.vaddr + start + from, other + from, part, piece->write);
		} else {
			page = kmap_local_page(bo ? bo->pages[(start + from) >> PAGE_SHIFT] :
						    hmm_pfn_to_page(piece->pfns[at >> PAGE_SHIFT]));
			ok = copy(page + offset_in_page(at), other + from, part, piece->write);
			kunmap_local(page);
		}
		if (!ok)
			break;
	}
	return from;
}
