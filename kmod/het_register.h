/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_REGISTER_H
#define _HET_REGISTER_H

#include <linux/scatterlist.h>

#include "het_job.h"

/**
 * struct het_registration - The pinned pages of a registered memory.
 * @ref: Held by &het_context.registered, by the jobs that make and free it, and by a server's file.
 * @hdev: A reference to its device.
 * @ctx: A reference to its owner.
 * @memory: Its number there.
 * @element_size: In bytes.
 * @start: The address of the first page in the submitter's address space.
 * @page_count: The length of @pages.
 * @notifier: Follows that range. Its mm is NULL until it has been inserted.
 * @checked_seq: The notifier's sequence number when the range was last known to have @pages.
 * @link: Under &het_device.lock: in its list from submission until the device is done with it.
 * @undo_work: Follows that.
 * @lock: Protects the fields below.
 * @pages: NULL once it has been undone.
 * @tables: Their DMA mappings.
 * @table_count: How many there are.
 * @inode: A reference to what a local server has mapped, or NULL.
 * @scratch: What that server finds in place of @pages once they are gone.
 */
struct het_registration {
	struct kref ref;
	struct het_device *hdev;
	struct het_context *ctx;
	u64 memory;
	u32 element_size;
	unsigned long start;
	unsigned long page_count;
	struct mmu_interval_notifier notifier;
	unsigned long checked_seq;
	struct list_head link;
	struct work_struct undo_work;

	struct mutex lock; /* see above */
	struct page **pages;
	struct sg_table tables[2];
	int table_count;
	struct inode *inode;
	struct page *scratch;
};

/* het_register.c. The last three need &het_device.lock. */
int het_registration_create(struct het_job *job, struct het_context *ctx,
			    const struct drm_het_register *params);
struct het_registration *het_registration_find(struct het_context *ctx, u64 memory);
int het_registration_check(struct het_job *job, struct het_context *ctx, u64 memory,
			   u32 *element_size);
int het_registration_map(struct het_registration *reg);
void het_registration_undo(struct het_registration *reg);
void het_registration_put(struct het_registration *reg);
void het_registration_add(struct het_registration *reg);
void het_registration_end(struct het_registration *reg);
void het_registration_end_all(struct het_device *hdev, const struct het_context *ctx);

/* het_register_mmap.c */
int het_registration_open(struct het_registration *reg);

#endif
