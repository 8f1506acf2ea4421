/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_WINDOW_H
#define _HET_WINDOW_H

#include <linux/mmu_notifier.h>

#include <drm/drm_file.h>

#include "het_drv.h"

/**
 * struct het_window_layout - What a job declares of a window.
 * @number: What the device calls it.
 * @access: HET_ACCESS_*.
 * @start: An offset into a buffer, or an address.
 * @size: From the first row's start to the last one's end. Not zero.
 * @row_bytes: The size of a row. What lies between rows isn't the job's.
 * @pitch: From one row to the next.
 */
struct het_window_layout {
	u32 number;
	u32 access;
	u64 start;
	u64 size;
	u64 row_bytes;
	u64 pitch;
};

/**
 * struct het_window - Bytes that a job's command may reach.
 * @job: Its owner.
 * @layout: Which bytes.
 * @bo: A reference to their buffer, or NULL.
 * @mm: Without @bo: a reference to the submitter's address space, which doesn't keep it alive.
 * @prepared: Whether @bo is in use, or @notifier inserted. If not at submission, then at first use.
 * @notifier: Follows the range in @mm.
 * @lock: Held for one copy to or from that range, and by each invalidation of it.
 */
struct het_window {
	struct het_job *job;
	struct het_window_layout layout;
	struct het_bo *bo;
	struct mm_struct *mm;
	bool prepared;
	struct mmu_interval_notifier notifier;
	struct mutex lock; /* see above */
};

/**
 * struct het_piece - The part of a window that one copy reaches.
 * @window: Of a job that the caller uses.
 * @offset: Where the piece starts in it.
 * @size: Of the piece.
 * @write: Whether it will be written to.
 * @pfns: Unless the window is onto a buffer, room for an HMM pfn for each page of the piece.
 */
struct het_piece {
	struct het_window *window;
	u64 offset;
	size_t size;
	bool write;
	unsigned long *pfns;
};

/* Bytes from the start of a piece's first page to the piece. */
static inline size_t het_piece_lead(const struct het_piece *piece)
{
	return offset_in_page(piece->window->layout.start + piece->offset);
}

static inline size_t het_piece_page_count(const struct het_piece *piece)
{
	return DIV_ROUND_UP(het_piece_lead(piece) + piece->size, PAGE_SIZE);
}

/* Copies between a piece's bytes and @other, in the piece's direction. False if it can't. */
typedef bool het_copy_fn(void *bytes, unsigned long other, size_t size, bool write);

/* het_window.c */
struct het_window *het_window_add(struct het_job *job, struct drm_file *file, u32 handle,
				  const struct het_window_layout *layout);
int het_window_prepare(struct het_window *window);
bool het_window_address(const struct het_window *window, dma_addr_t *address);
void het_window_fini(struct het_window *window);
struct het_window *het_window_find(struct het_job *job, u32 number, u32 access, u64 offset,
				   u64 size);
int het_window_begin_cpu_access(struct het_window *window);
int het_window_end_cpu_access(struct het_window *window);

/* het_piece.c */
int het_piece_fault_in(struct het_piece *piece);
int het_piece_lock(struct het_piece *piece, bool may_fault);
void het_piece_unlock(struct het_piece *piece);
size_t het_piece_copy(const struct het_piece *piece, size_t from, size_t to, unsigned long other,
		      het_copy_fn *copy);

/* het_bounce.c */
int het_bounce_alloc(struct het_device *hdev);
void het_bounce_free(struct het_device *hdev);
struct het_bounce *het_bounce_take(struct het_device *hdev);
void het_bounce_copy(struct het_bounce *bounce, const struct het_piece *piece);
void het_bounce_give_back(struct het_device *hdev, struct het_bounce *bounce);

#endif
