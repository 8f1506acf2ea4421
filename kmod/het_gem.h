/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_GEM_H
#define _HET_GEM_H

#include <linux/dma-direction.h>
#include <linux/scatterlist.h>

#include <drm/drm_gem_shmem_helper.h>

struct het_device;

/**
 * struct het_bo - A GEM buffer, pinned and mapped for the device from creation on.
 * @shmem: Its pages.
 * @pinned: Whether it holds them in memory.
 * @dir: DMA_TO_DEVICE for a read-only one.
 * @address: Where the device sees it, in one piece.
 * @sgt: The mapping.
 * @link: In &het_device.mapped_bos while @sgt is valid, else empty.
 */
struct het_bo {
	struct drm_gem_shmem_object shmem;
	bool pinned;
	enum dma_data_direction dir;
	dma_addr_t address;
	struct sg_table sgt;
	struct list_head link;
};

static inline struct het_bo *to_het_bo(struct drm_gem_object *obj)
{
	return container_of(obj, struct het_bo, shmem.base);
}

struct drm_gem_object *het_bo_alloc(struct drm_device *drm, size_t size);
void het_bo_unmap_all(struct het_device *hdev);
int het_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
