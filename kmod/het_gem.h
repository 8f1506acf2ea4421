/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_GEM_H
#define _HET_GEM_H

#include <linux/dma-direction.h>
#include <linux/iosys-map.h>
#include <linux/scatterlist.h>

#include <drm/drm_gem.h>

#include "het_drv.h"

/**
 * struct het_bo - A GEM buffer: a shmem file, or an import. While it is in use, the fields from
 * @pages on don't change. They are set under its reservation.
 * @base: The GEM object.
 * @owner: The context whose limit it counts against. NULL for an import.
 * @dir: DMA_TO_DEVICE for a read-only one.
 * @uses: By jobs and importers.
 * @link: In one of the device's lists, or empty.
 * @pages: References that keep the file's pages in place, or NULL.
 * @huge_bytes: How much of them is huge.
 * @sgt: The DMA mapping, or NULL.
 * @map: Where the driver sees an import, if it copies for the device.
 */
struct het_bo {
	struct drm_gem_object base;
	struct het_context *owner;
	enum dma_data_direction dir;
	unsigned int uses;
	struct list_head link;
	struct page **pages;
	u64 huge_bytes;
	struct sg_table *sgt;
	struct iosys_map map;
};

static inline struct het_bo *to_het_bo(struct drm_gem_object *obj)
{
	return container_of(obj, struct het_bo, base);
}

/* het_gem.c */
int het_gem_init(void);
void het_gem_exit(void);
int het_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* het_pages.c */
int het_shrinker_init(struct het_device *hdev);
int het_bo_use_locked(struct drm_gem_object *obj);
int het_bo_use(struct het_bo *bo);
bool het_bo_try_use(struct het_bo *bo);
void het_bo_unuse(struct drm_gem_object *obj);
void het_bo_evict(struct het_device *hdev, struct het_bo *bo);
void het_bo_unmap_all(struct het_device *hdev);

/* het_prime.c */
struct drm_gem_object *het_prime_import(struct drm_device *drm, struct dma_buf *dma_buf);
int het_prime_export_fd(struct drm_device *drm, struct drm_file *file, u32 handle, u32 flags,
			int *fd);
void het_prime_unmap_all(struct het_device *hdev);

#endif
