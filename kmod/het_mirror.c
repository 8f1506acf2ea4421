// SPDX-License-Identifier: GPL-2.0
/* Lends pieces of clients' address spaces to a device that does DMA. */

#include <linux/dma-mapping.h>
#include <linux/hmm.h>

#include <drm/drm_prime.h>

#include "het_queue.h"

/* How long a device may hold up an address space. A piece takes it milliseconds. */
#define HET_LEND_TIMEOUT_MS	10000U

/* A device that hasn't been told yet learns of the newer answer only. */
static void het_mirror_answer(struct het_job *job, u64 address, u64 size, int error)
{
	lockdep_assert_held(&job->hdev->lock);

	if (job->state != HET_JOB_ISSUED)
		return;

	job->inputs->lent = !error;
	job->inputs->map = (struct het_cmd_map){
		.address = cpu_to_le64(address),
		.size = cpu_to_le64(size),
		.error = cpu_to_le32(error),
	};
	het_job_notice(job, HET_OP_MAP);
	het_sched_run(job->hdev);
}

/* Returns once the device has released the piece or has been stopped. */
static void het_mirror_lend(struct het_job *job, u64 address, u64 size)
{
	struct het_device *hdev = job->hdev;
	unsigned int timeout_ms = min(READ_ONCE(hdev->timeout_ms), HET_LEND_TIMEOUT_MS);

	spin_lock_irq(&hdev->lock);
	het_mirror_answer(job, address, size, 0);
	if (!wait_event_lock_irq_timeout(hdev->released, !job->inputs->lent, hdev->lock,
					 msecs_to_jiffies(timeout_ms))) {
		het_device_reset(hdev, "it kept a piece of a client's memory");
		wait_event_lock_irq(hdev->released, !job->inputs->lent, hdev->lock);
	}
	spin_unlock_irq(&hdev->lock);
}

/* Joins neighbouring pages, so that a huge page takes one entry of the IOMMU. */
static unsigned int het_fill_list(struct scatterlist *sgl, const unsigned long *pfns, size_t count)
{
	unsigned int used = 0;
	struct page *page;
	size_t i;

	sg_init_table(sgl, count);
	for (i = 0; i < count; i++) {
		page = hmm_pfn_to_page(pfns[i]);
		if (i && page_to_pfn(page) == page_to_pfn(hmm_pfn_to_page(pfns[i - 1])) + 1)
			sgl[used - 1].length += PAGE_SIZE;
		else
			sg_set_page(&sgl[used++], page, PAGE_SIZE, 0);
	}
	sg_mark_end(&sgl[used - 1]);
	return used;
}

static int het_mirror_piece(struct het_window *window, u64 offset, u64 size, bool write)
{
	enum dma_data_direction dir = write ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	struct device *dma_dev = window->job->hdev->dma_dev;
	u64 address = window->start + offset;
	size_t lead = offset_in_page(address), count;
	struct sg_table sgt = {};
	unsigned long *pfns;
	int err = -ENOMEM;

	/* The IOMMU can map huge pages whole only in a piece that starts with one. */
	size = min_t(u64, size, address - lead == ALIGN_DOWN(address, SZ_2M) ?
				HET_MAX_MAP_SIZE - lead : ALIGN(address, SZ_2M) - address);
	count = DIV_ROUND_UP(lead + size, PAGE_SIZE);
	pfns = kvcalloc(count, sizeof(*pfns), GFP_KERNEL);
	sgt.sgl = kvmalloc_array(count, sizeof(*sgt.sgl), GFP_KERNEL);
	if (!pfns || !sgt.sgl)
		goto out_free;

	err = het_window_lock(window, offset, size, write, pfns);
	if (err)
		goto out_free;

	sgt.orig_nents = het_fill_list(sgt.sgl, pfns, count);
	err = dma_map_sgtable(dma_dev, &sgt, dir, DMA_ATTR_SKIP_CPU_SYNC);
	if (!err) {
		het_mirror_lend(window->job, sg_dma_address(sgt.sgl) + lead,
				min_t(u64, size, drm_prime_get_contiguous_size(&sgt) - lead));
		dma_unmap_sgtable(dma_dev, &sgt, dir, DMA_ATTR_SKIP_CPU_SYNC);
	}
	het_window_unlock(window);

out_free:
	kvfree(sgt.sgl);
	kvfree(pfns);
	return err;
}

void het_mirror_work(struct work_struct *work)
{
	struct het_inputs *inputs = container_of(work, struct het_inputs, fault_work);
	struct het_job *job = inputs->job;
	struct het_window *window;
	u32 number, access;
	u64 offset, size;
	int err;

	spin_lock_irq(&job->hdev->lock);
	number = le32_to_cpu(inputs->fault.window);
	access = le32_to_cpu(inputs->fault.access);
	offset = le64_to_cpu(inputs->fault.offset);
	size = le64_to_cpu(inputs->fault.size);
	spin_unlock_irq(&job->hdev->lock);

	window = het_window_find(job, number, access, offset, size);
	if (IS_ERR(window))
		err = PTR_ERR(window);
	else if (window->bo)
		err = -EINVAL;
	else
		err = het_mirror_piece(window, offset, size, access == HET_ACCESS_WRITE);

	if (err) {
		guard(spinlock_irq)(&job->hdev->lock);
		het_mirror_answer(job, 0, 0, -err);
	}
	het_job_unuse(job);
}

void het_mirror_release(struct het_job *job)
{
	lockdep_assert_held(&job->hdev->lock);

	if (job->inputs && job->inputs->lent) {
		job->inputs->lent = false;
		/* A device can release what it hasn't been told of; then it must not be told. */
		job->notices &= ~BIT(HET_OP_MAP);
		wake_up_all(&job->hdev->released);
	}
}

/* For an issued job that has inputs. */
void het_mirror_fault(struct het_job *job, const struct het_msg_fault *fault)
{
	het_mirror_release(job);
	job->inputs->fault = *fault;
	refcount_inc(&job->users);
	if (!queue_work(het_wq, &job->inputs->fault_work))
		het_job_unuse(job);
}
