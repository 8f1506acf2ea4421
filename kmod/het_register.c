// SPDX-License-Identifier: GPL-2.0
/* Registered memories: a client's pages, pinned and given to the device once. */

#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include <drm/drm_drv.h>

#include "het_queue.h"
#include "het_register.h"

#define HET_CHECK_PAGES		64UL
/* Pinning counts pages with an int. */
#define HET_MAX_REGISTERED_SIZE	SZ_64G

static void het_registration_release(struct kref *ref)
{
	struct het_registration *reg = container_of(ref, struct het_registration, ref);

	if (reg->notifier.mm)
		mmu_interval_notifier_remove(&reg->notifier);
	if (reg->scratch)
		__free_page(reg->scratch);
	het_context_put(reg->ctx);
	drm_dev_put(&reg->hdev->drm);
	mutex_destroy(&reg->lock);
	kfree(reg);
}

/* It may sleep. */
void het_registration_put(struct het_registration *reg)
{
	kref_put(&reg->ref, het_registration_release);
}

/* Returns a reference, or NULL. */
struct het_registration *het_registration_find(struct het_context *ctx, u64 memory)
{
	struct het_registration *reg;

	if (!xa_load(&ctx->registered, memory))
		return NULL;

	xa_lock(&ctx->registered);
	reg = xa_load(&ctx->registered, memory);
	if (reg)
		kref_get(&reg->ref);
	xa_unlock(&ctx->registered);
	return reg;
}

static void het_registration_unmap(struct het_registration *reg)
{
	while (reg->table_count) {
		struct sg_table *sgt = &reg->tables[--reg->table_count];

		dma_unmap_sgtable(reg->hdev->dma_dev, sgt, DMA_BIDIRECTIONAL, HET_DMA_ATTRS);
		sg_free_table(sgt);
	}
}

static int het_registration_map_part(struct het_registration *reg, unsigned long first,
				     unsigned long count)
{
	struct sg_table *sgt = &reg->tables[reg->table_count];
	int err;

	if (!count)
		return 0;

	err = sg_alloc_table_from_pages_segment(sgt, reg->pages + first, count, 0,
						count << PAGE_SHIFT, SZ_2G, GFP_KERNEL);
	if (err)
		return err;

	err = dma_map_sgtable(reg->hdev->dma_dev, sgt, DMA_BIDIRECTIONAL, HET_DMA_ATTRS);
	if (err)
		sg_free_table(sgt);
	else
		reg->table_count++;
	return err;
}

/* The pages before the first huge page are mapped apart, so that the IOMMU maps the rest whole. */
int het_registration_map(struct het_registration *reg)
{
	unsigned long head = min((ALIGN(reg->start, SZ_2M) - reg->start) >> PAGE_SHIFT,
				 reg->page_count);
	int err;

	lockdep_assert_held(&reg->lock);

	if (!reg->pages)
		return -ECANCELED;
	if (reg->table_count)
		return 0;

	err = het_registration_map_part(reg, 0, head) ?:
	      het_registration_map_part(reg, head, reg->page_count - head);
	if (err)
		het_registration_unmap(reg);
	return err;
}

static void het_user_refund(struct het_user *user, unsigned long page_count)
{
	atomic_dec(&user->registered);
	atomic64_sub(page_count << PAGE_SHIFT, &user->registered_bytes);
}

/* Takes the pages from a device that no longer uses them, or from a server that may, and unpins. */
void het_registration_undo(struct het_registration *reg)
{
	struct page **pages;

	mutex_lock(&reg->lock);
	pages = reg->pages;
	reg->pages = NULL;
	het_registration_unmap(reg);
	mutex_unlock(&reg->lock);

	if (reg->inode) {
		unmap_mapping_range(reg->inode->i_mapping, 0, 0, true);
		iput(reg->inode);
	}
	unpin_user_pages_dirty_lock(pages, reg->page_count, true);
	kvfree(pages);
	het_user_refund(reg->ctx->user, reg->page_count);

	if (xa_cmpxchg(&reg->ctx->registered, reg->memory, reg, NULL, 0) == reg)
		het_registration_put(reg);
}

static void het_registration_undo_work(struct work_struct *work)
{
	struct het_registration *reg = container_of(work, struct het_registration, undo_work);

	het_registration_undo(reg);

	spin_lock_irq(&reg->hdev->lock);
	reg->ctx->revoking--;
	het_sched_run(reg->hdev);
	het_device_finish_one(reg->hdev);
	spin_unlock_irq(&reg->hdev->lock);
	het_registration_put(reg);
}

/* Pinned pages stay where they are, so nothing waits for the device. */
static bool het_registration_invalidate(struct mmu_interval_notifier *notifier,
					const struct mmu_notifier_range *range, unsigned long seq)
{
	mmu_interval_set_seq(notifier, seq);
	return true;
}

static const struct mmu_interval_notifier_ops het_registration_ops = {
	.invalidate = het_registration_invalidate,
};

static int het_registration_pin(struct het_registration *reg)
{
	unsigned long done = 0;
	struct page **pages;
	int got;

	got = mmu_interval_notifier_insert(&reg->notifier, current->mm, reg->start,
					   reg->page_count << PAGE_SHIFT, &het_registration_ops);
	if (got) {
		reg->notifier.mm = NULL;
		return got;
	}

	pages = kvmalloc_array(reg->page_count, sizeof(*pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!pages)
		return -ENOMEM;

	reg->checked_seq = mmu_interval_read_begin(&reg->notifier);
	for (; done < reg->page_count; done += got) {
		got = pin_user_pages_fast(reg->start + (done << PAGE_SHIFT), reg->page_count - done,
					  FOLL_WRITE | FOLL_LONGTERM, pages + done);
		if (got <= 0) {
			unpin_user_pages(pages, done);
			kvfree(pages);
			return got ?: -EFAULT;
		}
	}
	reg->pages = pages;
	return 0;
}

static int het_user_charge(struct het_user *user, unsigned long page_count, u64 limit)
{
	int count = atomic_inc_return(&user->registered);
	u64 bytes = atomic64_add_return(page_count << PAGE_SHIFT, &user->registered_bytes);

	if (count <= DRM_HET_MAX_USER_REGISTERED && bytes <= limit)
		return 0;

	het_user_refund(user, page_count);
	return bytes > limit ? -EDQUOT : -ENOSPC;
}

/* Gives a new job that has inputs its registration. The shape's size is known not to wrap. */
int het_registration_create(struct het_job *job, struct het_context *ctx,
			    const struct drm_het_register *params)
{
	u64 address = untagged_addr(params->address);
	u64 size = params->rows * params->cols * params->element_size;
	struct het_registration *reg;
	int err;

	if (!size)
		return -EINVAL;
	if (size > HET_MAX_REGISTERED_SIZE)
		return -E2BIG;
	if (!current->mm || address > TASK_SIZE || size > TASK_SIZE - address)
		return -EFAULT;
	if (job->nowait)
		return -EAGAIN;

	reg = kzalloc(sizeof(*reg), GFP_KERNEL_ACCOUNT);
	if (!reg)
		return -ENOMEM;

	kref_init(&reg->ref);
	mutex_init(&reg->lock);
	INIT_LIST_HEAD(&reg->link);
	INIT_WORK(&reg->undo_work, het_registration_undo_work);
	drm_dev_get(&job->hdev->drm);
	reg->hdev = job->hdev;
	kref_get(&ctx->ref);
	reg->ctx = ctx;
	reg->memory = params->memory;
	reg->element_size = params->element_size;
	reg->start = address & PAGE_MASK;
	reg->page_count = (PAGE_ALIGN(address + size) - reg->start) >> PAGE_SHIFT;

	err = het_user_charge(ctx->user, reg->page_count, READ_ONCE(job->hdev->buffer_limit));
	if (err)
		goto err_put;
	err = het_registration_pin(reg);
	if (err) {
		het_user_refund(ctx->user, reg->page_count);
		goto err_put;
	}

	/* From here on, het_job_discard() undoes it. */
	job->inputs->registration = reg;
	kref_get(&reg->ref);
	err = xa_insert(&ctx->registered, reg->memory, reg, GFP_KERNEL_ACCOUNT);
	if (!err)
		return 0;
	err = err == -EBUSY ? -EEXIST : err;

err_put:
	het_registration_put(reg);
	return err;
}

/* Whether the pages from number @first on are still those at their addresses. */
static int het_registration_compare(struct het_registration *reg, unsigned long first)
{
	unsigned long count = min(reg->page_count - first, HET_CHECK_PAGES);
	struct mm_struct *mm = reg->notifier.mm;
	struct page *now[HET_CHECK_PAGES];
	bool same;
	long got;

	mmap_read_lock(mm);
	got = pin_user_pages_remote(mm, reg->start + (first << PAGE_SHIFT), count, FOLL_WRITE, now,
				    NULL);
	mmap_read_unlock(mm);
	if (got < 0)
		return got;

	mutex_lock(&reg->lock);
	same = !reg->pages ||
	       (got == count && !memcmp(now, reg->pages + first, got * sizeof(*now)));
	mutex_unlock(&reg->lock);
	unpin_user_pages(now, got);
	return same ? 0 : -EFAULT;
}

/* Most invalidations, such as those of fork() and NUMA balancing, leave the pages as they are. */
static int het_registration_verify(struct het_registration *reg)
{
	unsigned long seq, first;
	int err = 0;

	if (!mmget_not_zero(reg->notifier.mm))
		return -EFAULT;

	seq = mmu_interval_read_begin(&reg->notifier);
	for (first = 0; first < reg->page_count && !err; first += HET_CHECK_PAGES)
		err = het_registration_compare(reg, first);
	mmput(reg->notifier.mm);
	if (!err)
		WRITE_ONCE(reg->checked_seq, seq);
	return err;
}

/*
 * Refuses a new job that names a registered memory whose address has come to mean other pages. If
 * the memory is a registered one, and @element_size isn't NULL, that is set.
 */
int het_registration_check(struct het_job *job, struct het_context *ctx, u64 memory,
			   u32 *element_size)
{
	struct het_registration *reg = het_registration_find(ctx, memory);
	int err = 0;

	if (!reg)
		return 0;

	if (element_size)
		*element_size = reg->element_size;
	if (mmu_interval_check_retry(&reg->notifier, READ_ONCE(reg->checked_seq)))
		err = job->nowait ? -EAGAIN : het_registration_verify(reg);
	het_registration_put(reg);
	return err;
}

/* Its job has been accepted. */
void het_registration_add(struct het_registration *reg)
{
	lockdep_assert_held(&reg->hdev->lock);

	list_add(&reg->link, &reg->hdev->registrations);
	reg->hdev->unfinished++;
}

/* The device doesn't have it, and never will. A second call does nothing. */
void het_registration_end(struct het_registration *reg)
{
	lockdep_assert_held(&reg->hdev->lock);

	if (list_empty(&reg->link))
		return;

	list_del_init(&reg->link);
	reg->ctx->revoking++;
	kref_get(&reg->ref);
	queue_work(het_wq, &reg->undo_work);
}

/* Those of @ctx, or with NULL those of all contexts. */
void het_registration_end_all(struct het_device *hdev, const struct het_context *ctx)
{
	struct het_registration *reg, *next;

	list_for_each_entry_safe(reg, next, &hdev->registrations, link) {
		if (!ctx || reg->ctx == ctx)
			het_registration_end(reg);
	}
}
