// SPDX-License-Identifier: GPL-2.0
/* Windows onto buffers and onto clients' address spaces. */

#include <linux/dma-buf.h>
#include <linux/sched/mm.h>

#include <drm/drm_drv.h>

#include "het_gem.h"
#include "het_queue.h"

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

static int het_window_follow(struct het_window *window)
{
	unsigned long first = window->layout.start & PAGE_MASK;
	unsigned long end = PAGE_ALIGN(window->layout.start + window->layout.size);
	int err;

	if (!mmget_not_zero(window->mm))
		return -ECANCELED;

	err = mmu_interval_notifier_insert(&window->notifier, window->mm, first, end - first,
					   &het_window_ops);
	mmput(window->mm);
	return err;
}

/* Does what may take long: swapping a buffer in, or an address space's first notifier. */
int het_window_prepare(struct het_window *window)
{
	int err;

	guard(mutex)(&window->job->inputs->prepare_lock);
	if (window->prepared)
		return 0;

	err = window->bo ? het_bo_use(window->bo) : het_window_follow(window);
	/* Pairs with het_piece_lock(). */
	smp_store_release(&window->prepared, !err);
	return err;
}

static int het_window_on_pointer(struct het_window *window)
{
	struct het_window_layout *layout = &window->layout;

	layout->start = untagged_addr(layout->start);
	if (!current->mm || layout->start > TASK_SIZE || layout->size > TASK_SIZE - layout->start)
		return -EFAULT;

	window->job->features |= HET_FEATURE_POINTERS;
	window->mm = current->mm;
	mmgrab(window->mm);
	mutex_init(&window->lock);
	if (window->job->nowait && !mm_has_notifiers(window->mm))
		return 0;
	return het_window_prepare(window);
}

static int het_window_on_buffer(struct het_window *window, struct drm_file *file, u32 handle)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(file, handle);

	if (!obj)
		return -ENOENT;

	window->bo = to_het_bo(obj);
	if (window->layout.start + window->layout.size > obj->size)
		return -ERANGE;
	if (window->layout.access & HET_ACCESS_WRITE && window->bo->dir == DMA_TO_DEVICE &&
	    !(READ_ONCE(window->job->hdev->fault_read_only) &&
	      window->job->hdev->addressing == HET_ADDRESSING_IOMMU))
		return -EACCES;

	window->prepared = obj->import_attach || het_bo_try_use(window->bo);
	return window->prepared || window->job->nowait ? 0 : het_window_prepare(window);
}

/* Adds a window to a new job that has room for it. A @handle of zero means the caller's memory. */
struct het_window *het_window_add(struct het_job *job, struct drm_file *file, u32 handle,
				  const struct het_window_layout *layout)
{
	struct het_window *window = &job->inputs->windows[job->inputs->window_count++];
	u64 end;
	int err;

	window->job = job;
	window->layout = *layout;
	if (check_add_overflow(layout->start, layout->size, &end))
		return ERR_PTR(-EOVERFLOW);

	err = handle ? het_window_on_buffer(window, file, handle) : het_window_on_pointer(window);
	return err ? ERR_PTR(err) : window;
}

/* Whether a new window is mapped, with all of its bytes together at @address. */
bool het_window_address(const struct het_window *window, dma_addr_t *address)
{
	u64 skip = window->layout.start;
	struct het_device *hdev = window->job->hdev;
	struct scatterlist *sg;
	bool found = false;
	unsigned int i;
	int idx;

	/* Mappings end once the device has been unplugged. */
	if (!window->bo || !window->prepared || !drm_dev_enter(&hdev->drm, &idx))
		return false;

	if (window->bo->sgt) {
		for_each_sgtable_dma_sg(window->bo->sgt, sg, i) {
			if (skip < sg_dma_len(sg)) {
				*address = sg_dma_address(sg) + skip;
				found = window->layout.size <= sg_dma_len(sg) - skip;
				break;
			}
			skip -= sg_dma_len(sg);
		}
	}
	drm_dev_exit(idx);
	return found;
}

/* Also for a window that het_window_add() has failed to make. */
void het_window_fini(struct het_window *window)
{
	if (window->bo) {
		if (window->prepared && !window->bo->base.import_attach)
			het_bo_unuse(&window->bo->base);
		drm_gem_object_put(&window->bo->base);
	} else if (window->mm) {
		if (window->prepared)
			mmu_interval_notifier_remove(&window->notifier);
		mutex_destroy(&window->lock);
		mmdrop(window->mm);
	}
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
		if (window->layout.number != number)
			continue;
		if (!(window->layout.access & access))
			return ERR_PTR(-EACCES);
		if (offset > window->layout.size || size > window->layout.size - offset)
			return ERR_PTR(-ERANGE);
		return window;
	}
	return ERR_PTR(-EINVAL);
}

/* These two go around the driver's own copies. Only an import needs them. */
int het_window_begin_cpu_access(struct het_window *window)
{
	struct dma_buf_attachment *attach = window->bo ? window->bo->base.import_attach : NULL;

	return attach ? dma_buf_begin_cpu_access(attach->dmabuf, window->bo->dir) : 0;
}

int het_window_end_cpu_access(struct het_window *window)
{
	struct dma_buf_attachment *attach = window->bo ? window->bo->base.import_attach : NULL;

	return attach ? dma_buf_end_cpu_access(attach->dmabuf, window->bo->dir) : 0;
}
