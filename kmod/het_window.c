// SPDX-License-Identifier: GPL-2.0
/*
 * Windows onto buffers and onto clients' address spaces. Nothing of an address space is pinned:
 * each piece is faulted in when the device asks, and holds off invalidations for one copy.
 */

#include <linux/hmm.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "het_gem.h"
#include "het_queue.h"
#include "het_trace.h"

static bool het_window_invalidate(struct mmu_interval_notifier *notifier,
				  const struct mmu_notifier_range *range, unsigned long seq)
{
	struct het_window *window = container_of(notifier, struct het_window, notifier);
	struct het_job *job = window->job;

	if (mmu_notifier_range_blockable(range))
		mutex_lock(&window->lock);
	else if (!mutex_trylock(&window->lock))
		return false;
	mmu_interval_set_seq(notifier, seq);
	mutex_unlock(&window->lock);

	if (range->event == MMU_NOTIFY_RELEASE) {
		guard(spinlock_irqsave)(&job->hdev->lock);
		het_job_cancel(job, ECANCELED, "the process that submitted it is gone");
		het_sched_run(job->hdev);
	}
	return true;
}

static const struct mmu_interval_notifier_ops het_window_ops = {
	.invalidate = het_window_invalidate,
};

static int het_window_on_pointer(struct het_window *window)
{
	unsigned long first;

	window->start = untagged_addr(window->start);
	if (!current->mm || window->start > TASK_SIZE || window->size > TASK_SIZE - window->start)
		return -EFAULT;

	first = window->start & PAGE_MASK;
	window->job->features |= HET_FEATURE_POINTERS;
	mutex_init(&window->lock);
	return mmu_interval_notifier_insert(&window->notifier, current->mm, first,
					    PAGE_ALIGN(window->start + window->size) - first,
					    &het_window_ops);
}

static int het_window_on_buffer(struct het_window *window, struct drm_file *file, u32 handle)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(file, handle);
	struct het_bo *bo;
	int err;

	if (!obj)
		return -ENOENT;

	bo = to_het_bo(obj);
	if (window->start + window->size > obj->size)
		err = -ERANGE;
	else if (window->access & HET_ACCESS_WRITE && bo->dir == DMA_TO_DEVICE &&
		 !READ_ONCE(window->job->hdev->fault_read_only))
		err = -EACCES;
	else
		err = obj->import_attach ? 0 : het_bo_use(bo);

	if (err)
		drm_gem_object_put(obj);
	else
		window->bo = bo;
	return err;
}

/* Adds a window to a new job that has room for it. A @handle of zero means the caller's memory. */
struct het_window *het_window_add(struct het_job *job, struct drm_file *file, u32 number,
				  u32 access, u32 handle, u64 start, u64 size)
{
	struct het_window *window = &job->inputs->windows[job->inputs->window_count];
	u64 end;
	int err;

	if (check_add_overflow(start, size, &end))
		return ERR_PTR(-EOVERFLOW);

	window->job = job;
	window->number = number;
	window->access = access;
	window->start = start;
	window->size = size;
	err = handle ? het_window_on_buffer(window, file, handle) : het_window_on_pointer(window);
	if (err)
		return ERR_PTR(err);

	if (!handle || !job->hdev->dma_dev)
		job->cmd->flags |= cpu_to_le32(HET_COMMAND_FAULTS);
	job->inputs->window_count++;
	return window;
}

void het_window_fini(struct het_window *window)
{
	if (!window->bo) {
		mmu_interval_notifier_remove(&window->notifier);
		mutex_destroy(&window->lock);
		return;
	}
	if (!window->bo->base.import_attach)
		het_bo_unuse(&window->bo->base);
	drm_gem_object_put(&window->bo->base);
}

/* Checks a device's request against what the job declared. The caller is one of its users. */
struct het_window *het_window_find(struct het_job *job, u32 number, u32 access, u64 offset,
				   u64 size)
{
	struct het_window *window;
	u32 i;

	if (!size || (access != HET_ACCESS_READ && access != HET_ACCESS_WRITE))
		return ERR_PTR(-EINVAL);

	for (i = 0; job->inputs && i < job->inputs->window_count; i++) {
		window = &job->inputs->windows[i];
		if (window->number != number)
			continue;
		if (!(window->access & access))
			return ERR_PTR(-EACCES);
		if (offset > window->size || size > window->size - offset)
			return ERR_PTR(-ERANGE);
		return window;
	}
	return ERR_PTR(-EINVAL);
}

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

static int het_range_fault(struct hmm_range *range)
{
	struct mm_struct *mm = range->notifier->mm;
	int err;

	if (!mmget_not_zero(mm))
		return -ECANCELED;

	range->notifier_seq = mmu_interval_read_begin(range->notifier);
	err = mmap_read_lock_killable(mm);
	if (!err) {
		err = het_range_is_secret(mm, range->start, range->end) ? -EFAULT :
									  hmm_range_fault(range);
		mmap_read_unlock(mm);
	}
	mmput(mm);
	return err == -EPERM || err == -EINVAL ? -EFAULT : err;
}

/*
 * A writable entry need not be dirty, as after MADV_FREE. The folio's lock would deadlock with
 * migration, and isn't needed: truncation and writeback have to invalidate the range first.
 */
static void het_range_dirty(const struct hmm_range *range)
{
	struct folio *folio, *last = NULL;
	unsigned long i;

	for (i = 0; i < (range->end - range->start) >> PAGE_SHIFT; i++, last = folio) {
		folio = page_folio(hmm_pfn_to_page(range->hmm_pfns[i]));
		if (folio != last)
			folio_mark_dirty(folio);
	}
}

static int het_window_mirror(struct het_window *window, struct hmm_range *range)
{
	struct het_job *job = window->job;
	int err;

	for (;; cond_resched()) {
		if (READ_ONCE(job->cancel_error) || READ_ONCE(job->state) != HET_JOB_ISSUED)
			return -ECANCELED;
		if (fatal_signal_pending(current))
			return -EINTR;

		err = het_range_fault(range);
		if (err == -EBUSY)
			continue;
		if (err)
			return err;

		mutex_lock(&window->lock);
		if (!mmu_interval_read_retry(range->notifier, range->notifier_seq))
			return 0;
		mutex_unlock(&window->lock);
	}
}

/**
 * het_window_lock() - Holds a piece of a window in place, and its job from ending.
 * @window: Of a job that the caller uses.
 * @offset: Where the piece starts in it.
 * @size: Of the piece.
 * @write: Whether it will be written to.
 * @pfns: Unless the window is onto a buffer, gets an HMM pfn for each page of the piece.
 *
 * Until het_window_unlock(), the caller must neither fault nor wait for memory.
 *
 * Return: Zero, or a negative errno.
 */
int het_window_lock(struct het_window *window, u64 offset, size_t size, bool write,
		    unsigned long *pfns)
{
	struct het_job *job = window->job;
	struct het_device *hdev = job->hdev;
	struct hmm_range range = {
		.notifier = &window->notifier,
		.start = (window->start + offset) & PAGE_MASK,
		.end = PAGE_ALIGN(window->start + offset + size),
		.hmm_pfns = pfns,
		.default_flags = HMM_PFN_REQ_FAULT | (write ? HMM_PFN_REQ_WRITE : 0),
	};
	int err;

	if (!window->bo) {
		err = het_window_mirror(window, &range);
		trace_het_fault(job, size, write, -err);
		if (err)
			return err;
		if (write)
			het_range_dirty(&range);
	}

	spin_lock_irq(&hdev->lock);
	err = job->state == HET_JOB_ISSUED && !job->cancel_error ? 0 : -ECANCELED;
	if (!err) {
		job->accesses++;
		hdev->accesses++;
		hdev->counters.faults += !window->bo;
		het_job_progress(job);
	}
	spin_unlock_irq(&hdev->lock);

	if (err && !window->bo)
		mutex_unlock(&window->lock);
	return err;
}

void het_window_unlock(struct het_window *window)
{
	struct het_job *job = window->job;
	struct het_device *hdev = job->hdev;

	if (!window->bo)
		mutex_unlock(&window->lock);

	guard(spinlock_irq)(&hdev->lock);
	job->accesses--;
	hdev->accesses--;
	if (job->state == HET_JOB_LANDED) {
		het_sched_run(hdev);
		wake_up_all(&hdev->released);
	}
}
