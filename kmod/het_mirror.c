// SPDX-License-Identifier: GPL-2.0
/* Answers the faults of a device that does DMA, by lending it pieces of windows. */

#include <linux/dma-mapping.h>
#include <linux/hmm.h>

#include "het_gem.h"
#include "het_queue.h"
#include "het_register.h"

/* How long a device may hold up an address space. A piece takes it milliseconds. */
#define HET_LEND_TIMEOUT_MS	10000U
/* Each small page costs the device a miss in the IOMMU, so more than these few are bounced. */
#define HET_FEW_PAGES		4
#define HET_HUGE_PAGES		(SZ_2M / PAGE_SIZE)

/**
 * struct het_answer - A HET_OP_MAP that is being built or has been sent.
 * @job: Whose fault it answers.
 * @left: How many more bytes it may take.
 * @notice: With the first segment.
 * @more: The other segments.
 */
struct het_answer {
	struct het_job *job;
	u64 left;
	struct het_map_notice notice;
	struct het_cmd_segment more[(HET_MAX_COMMAND_SIZE - SZ_128) /
				    sizeof(struct het_cmd_segment)];
};

/* Appends to an answer as much of a segment as it takes. Returns whether it may take more. */
static bool het_answer_add(struct het_answer *answer, dma_addr_t address, u64 size)
{
	struct het_cmd_map *map = &answer->notice.map;
	u16 count = le16_to_cpu(map->more);

	size = min(size, answer->left);
	answer->left -= size;
	if (!map->size) {
		map->address = cpu_to_le64(address);
		map->size = cpu_to_le64(size);
	} else {
		answer->more[count++] = (struct het_cmd_segment){ cpu_to_le64(address),
								cpu_to_le64(size) };
		map->more = cpu_to_le16(count);
	}
	return answer->left && count < ARRAY_SIZE(answer->more) &&
	       READ_ONCE(answer->job->hdev->takes_segments);
}

/* Likewise for a mapped table, less the @skip bytes at its start. It counts those down. */
static bool het_answer_add_table(struct het_answer *answer, struct sg_table *sgt, u64 *skip)
{
	struct scatterlist *sg;
	unsigned int i;
	u64 lead;

	for_each_sgtable_dma_sg(sgt, sg, i) {
		lead = min_t(u64, *skip, sg_dma_len(sg));
		*skip -= lead;
		if (lead < sg_dma_len(sg) &&
		    !het_answer_add(answer, sg_dma_address(sg) + lead, sg_dma_len(sg) - lead))
			return false;
	}
	return true;
}

/* A device that hasn't been told yet learns of the newer answer only. */
static void het_mirror_answer(struct het_job *job, struct het_map_notice *notice)
{
	lockdep_assert_held(&job->hdev->lock);

	if (job->state != HET_JOB_ISSUED)
		return;

	notice->head.op = cpu_to_le32(HET_OP_MAP);
	notice->head.size = cpu_to_le32(sizeof(*notice) + le16_to_cpu(notice->map.more) *
							  sizeof(struct het_cmd_segment));
	job->inputs->lent = notice->map.size;
	job->inputs->map = notice;
	het_job_notice(job, HET_OP_MAP);
	het_sched_run(job->hdev);
}

/* Waits until the device has released the piece or been stopped. See &het_inputs.written. */
static bool het_mirror_lend(struct het_answer *answer)
{
	struct het_inputs *inputs = answer->job->inputs;
	struct het_device *hdev = answer->job->hdev;
	unsigned int timeout_ms = min(READ_ONCE(hdev->timeout_ms), HET_LEND_TIMEOUT_MS);

	guard(spinlock_irq)(&hdev->lock);
	inputs->written = false;
	het_mirror_answer(answer->job, &answer->notice);
	if (!wait_event_lock_irq_timeout(inputs->changed, !inputs->lent, hdev->lock,
					 msecs_to_jiffies(timeout_ms))) {
		het_device_reset(hdev, "it kept a piece of a client's memory");
		wait_event_lock_irq(inputs->changed, !inputs->lent, hdev->lock);
	}
	return inputs->written;
}

static bool het_pfn_follows(const unsigned long *pfns, size_t i)
{
	return page_to_pfn(hmm_pfn_to_page(pfns[i])) ==
	       page_to_pfn(hmm_pfn_to_page(pfns[i - 1])) + 1;
}

/* Joins neighbouring pages, so that a huge page takes one entry of the IOMMU. */
static unsigned int het_fill_list(struct scatterlist *sgl, const unsigned long *pfns, size_t count)
{
	unsigned int used = 0;
	size_t i;

	sg_init_table(sgl, count);
	for (i = 0; i < count; i++) {
		if (i && het_pfn_follows(pfns, i))
			sgl[used - 1].length += PAGE_SIZE;
		else
			sg_set_page(&sgl[used++], hmm_pfn_to_page(pfns[i]), PAGE_SIZE, 0);
	}
	sg_mark_end(&sgl[used - 1]);
	return used;
}

/* How many of a piece's first pages make up whole huge pages. */
static size_t het_piece_huge_pages(const struct het_piece *piece)
{
	size_t i;

	for (i = 0; i < het_piece_page_count(piece); i++) {
		if (page_to_pfn(hmm_pfn_to_page(piece->pfns[i])) % HET_HUGE_PAGES !=
		    i % HET_HUGE_PAGES || (i % HET_HUGE_PAGES && !het_pfn_follows(piece->pfns, i)))
			break;
	}
	return round_down(i, HET_HUGE_PAGES);
}

static int het_lend_pages(struct het_answer *answer, const struct het_piece *piece, size_t count,
			  struct scatterlist *sgl)
{
	enum dma_data_direction dir = piece->write ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	struct sg_table sgt = { sgl, .orig_nents = het_fill_list(sgl, piece->pfns, count) };
	struct device *dma_dev = answer->job->hdev->dma_dev;
	u64 skip = het_piece_lead(piece);
	int err = dma_map_sgtable(dma_dev, &sgt, dir, HET_DMA_ATTRS);

	if (err)
		return err;

	het_answer_add_table(answer, &sgt, &skip);
	het_mirror_lend(answer);
	dma_unmap_sgtable(dma_dev, &sgt, dir, HET_DMA_ATTRS);
	return 0;
}

static int het_lend_bounce(struct het_answer *answer, struct het_piece *piece)
{
	struct het_device *hdev = answer->job->hdev;
	struct het_bounce *bounce;

	if (!READ_ONCE(hdev->takes_segments))
		return -EOPNOTSUPP;

	bounce = het_bounce_take(hdev);
	piece->size = min_t(size_t, piece->size, HET_BOUNCE_SIZE);
	het_answer_add(answer, bounce->address, piece->size);
	if (piece->write)
		answer->notice.map.flags = cpu_to_le16(HET_MAP_BOUNCED);
	else
		het_bounce_copy(bounce, piece);

	if (het_mirror_lend(answer) && piece->write)
		het_bounce_copy(bounce, piece);
	het_bounce_give_back(hdev, bounce);
	return 0;
}

/* For a piece that is locked. @sgl has room for its pages. */
static int het_lend_piece(struct het_answer *answer, struct het_piece *piece,
			  struct scatterlist *sgl)
{
	struct het_device *hdev = answer->job->hdev;
	size_t count = het_piece_page_count(piece);
	u64 skip = piece->window->layout.start + piece->offset;

	if (!het_maps_windows(hdev))
		return het_lend_bounce(answer, piece);

	if (piece->window->bo) {
		het_answer_add_table(answer, piece->window->bo->sgt, &skip);
		het_mirror_lend(answer);
		return 0;
	}
	if (hdev->addressing == HET_ADDRESSING_IOMMU && count > HET_FEW_PAGES &&
	    READ_ONCE(hdev->takes_segments))
		count = het_piece_huge_pages(piece);
	return count ? het_lend_pages(answer, piece, count, sgl) : het_lend_bounce(answer, piece);
}

static int het_mirror_window(struct het_answer *answer, const struct het_msg_fault *fault)
{
	u32 access = le32_to_cpu(fault->access);
	struct het_piece piece = { .offset = le64_to_cpu(fault->offset),
				   .write = access == HET_ACCESS_WRITE };
	bool bounces = !het_maps_windows(answer->job->hdev);
	struct scatterlist *sgl;
	u64 address;
	int err = -ENOMEM;

	piece.window = het_window_find(answer->job, le32_to_cpu(fault->window), access,
				       piece.offset, answer->left);
	if (IS_ERR(piece.window))
		return PTR_ERR(piece.window);

	/* The IOMMU can map huge pages whole only in a piece that starts with one. */
	address = piece.window->layout.start + piece.offset;
	answer->left = min_t(u64, answer->left,
			     (address & PAGE_MASK) == ALIGN_DOWN(address, SZ_2M) ?
			     HET_MAX_MAP_SIZE - offset_in_page(address) :
			     ALIGN(address, SZ_2M) - address);
	piece.size = answer->left;
	piece.pfns = kvcalloc(het_piece_page_count(&piece), sizeof(*piece.pfns), GFP_KERNEL);
	sgl = kvmalloc_array(het_piece_page_count(&piece), sizeof(*sgl), GFP_KERNEL);
	if (!piece.pfns || !sgl)
		goto out_free;

	err = bounces ? het_window_begin_cpu_access(piece.window) : 0;
	if (err)
		goto out_free;
	err = het_piece_lock(&piece, true);
	if (!err) {
		err = het_lend_piece(answer, &piece, sgl);
		het_piece_unlock(&piece);
	}
	if (bounces)
		het_window_end_cpu_access(piece.window);

out_free:
	kvfree(sgl);
	kvfree(piece.pfns);
	return err;
}

static int het_mirror_registration(struct het_answer *answer, u64 skip)
{
	struct het_registration *reg = answer->job->inputs->registration;
	int err;

	mutex_lock(&reg->lock);
	err = het_registration_map(reg);
	for (int i = 0; !err && i < reg->table_count; i++) {
		if (!het_answer_add_table(answer, &reg->tables[i], &skip))
			break;
	}
	mutex_unlock(&reg->lock);
	if (err || !answer->notice.map.size)
		return err ?: -ERANGE;

	het_mirror_lend(answer);
	return 0;
}

static int het_mirror_serve(struct het_job *job, const struct het_msg_fault *fault)
{
	struct het_answer *answer = kvzalloc(sizeof(*answer), GFP_KERNEL);
	int err;

	if (!answer)
		return -ENOMEM;

	answer->job = job;
	answer->left = le64_to_cpu(fault->size);
	err = job->op == HET_OP_REGISTER ?
	      het_mirror_registration(answer, le64_to_cpu(fault->offset)) :
	      het_mirror_window(answer, fault);
	kvfree(answer);
	return err;
}

void het_mirror_work(struct work_struct *work)
{
	struct het_inputs *inputs = container_of(work, struct het_inputs, fault_work);
	struct het_job *job = inputs->job;
	struct het_msg_fault fault;
	int err;

	spin_lock_irq(&job->hdev->lock);
	fault = inputs->fault;
	spin_unlock_irq(&job->hdev->lock);

	err = fault.size ? het_mirror_serve(job, &fault) : 0;
	if (err || !fault.size) {
		guard(spinlock_irq)(&job->hdev->lock);
		inputs->empty_map.map.error = cpu_to_le32(-err);
		het_mirror_answer(job, &inputs->empty_map);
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
		wake_up_all(&job->inputs->changed);
	}
}

/* For an issued job that has inputs. */
void het_mirror_fault(struct het_job *job, const struct het_msg_fault *fault)
{
	job->inputs->written |= job->inputs->lent;
	het_mirror_release(job);
	job->inputs->fault = *fault;
	refcount_inc(&job->users);
	if (!queue_work(job->inputs->user->fault_wq, &job->inputs->fault_work))
		het_job_unuse(job);
}
