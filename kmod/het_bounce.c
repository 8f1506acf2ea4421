// SPDX-License-Identifier: GPL-2.0
/* Bounce buffers, for pieces that can't be mapped, or take longer to translate than to copy. */

#include <linux/dma-mapping.h>
#include <linux/math64.h>

#include "het_window.h"

/* If it fails, het_bounce_free() must still follow. */
int het_bounce_alloc(struct het_device *hdev)
{
	if (hdev->addressing == HET_ADDRESSING_DIRECT)
		return 0;

	for (int i = 0; i < HET_BOUNCE_BUFFERS; i++) {
		struct het_bounce *bounce = &hdev->bounces[i];

		bounce->data = dma_alloc_coherent(hdev->dma_dev, HET_BOUNCE_SIZE, &bounce->address,
						  GFP_KERNEL);
		if (!bounce->data)
			return -ENOMEM;
	}
	return 0;
}

void het_bounce_free(struct het_device *hdev)
{
	for (int i = 0; i < HET_BOUNCE_BUFFERS && hdev->bounces[i].data; i++)
		dma_free_coherent(hdev->dma_dev, HET_BOUNCE_SIZE, hdev->bounces[i].data,
				  hdev->bounces[i].address);
}

static struct het_bounce *het_bounce_find(struct het_device *hdev)
{
	for (int i = 0; i < HET_BOUNCE_BUFFERS; i++) {
		if (!hdev->bounces[i].taken)
			return &hdev->bounces[i];
	}
	return NULL;
}

/* For a locked piece. Those who have a buffer wait for the device alone, and not for long. */
struct het_bounce *het_bounce_take(struct het_device *hdev)
{
	struct het_bounce *bounce;

	guard(spinlock_irq)(&hdev->lock);
	wait_event_lock_irq(hdev->released, (bounce = het_bounce_find(hdev)), hdev->lock);
	bounce->taken = true;
	return bounce;
}

void het_bounce_give_back(struct het_device *hdev, struct het_bounce *bounce)
{
	guard(spinlock_irq)(&hdev->lock);
	bounce->taken = false;
	wake_up_all(&hdev->released);
}

static bool het_copy_in_kernel(void *bytes, unsigned long other, size_t size, bool write)
{
	if (write)
		memcpy(bytes, (void *)other, size);
	else
		memcpy((void *)other, bytes, size);
	return true;
}

/* Copies a locked piece in its direction, without what lies between its rows. */
void het_bounce_copy(struct het_bounce *bounce, const struct het_piece *piece)
{
	const struct het_window_layout *layout = &piece->window->layout;
	unsigned long other = (unsigned long)bounce->data;
	size_t at = 0;
	u64 in_row;

	if (layout->pitch == layout->row_bytes) {
		het_piece_copy(piece, 0, piece->size, other, het_copy_in_kernel);
		return;
	}

	div64_u64_rem(piece->offset, layout->pitch, &in_row);
	for (; at < piece->size; in_row = 0) {
		size_t left = piece->size - at;

		if (in_row < layout->row_bytes)
			het_piece_copy(piece, at, at + min_t(u64, layout->row_bytes - in_row, left),
				       other, het_copy_in_kernel);
		at += min_t(u64, layout->pitch - in_row, left);
	}
}
