// SPDX-License-Identifier: GPL-2.0
/* Buffers: shmem pages that the device reaches through the IOMMU. */

#include <linux/dma-mapping.h>

#include <drm/drm_drv.h>
#include <drm/drm_prime.h>

#include "het_drv.h"
#include "het_gem.h"

static int het_bo_map(struct het_device *hdev, struct het_bo *bo)
{
	size_t size = bo->shmem.base.size;
	int err;

	err = sg_alloc_table_from_pages_segment(&bo->sgt, bo->shmem.pages, size >> PAGE_SHIFT, 0,
						size, dma_get_max_seg_size(hdev->dma_dev),
						GFP_KERNEL);
	if (err)
		return err;

	err = dma_map_sgtable(hdev->dma_dev, &bo->sgt, bo->dir, 0);
	if (err)
		goto err_free;

	/* A command carries one address for each buffer. */
	if (drm_prime_get_contiguous_size(&bo->sgt) != size) {
		err = -ENOMEM;
		goto err_unmap;
	}
	bo->address = sg_dma_address(bo->sgt.sgl);

	mutex_lock(&hdev->bo_lock);
	list_add(&bo->link, &hdev->mapped_bos);
	mutex_unlock(&hdev->bo_lock);
	return 0;

err_unmap:
	dma_unmap_sgtable(hdev->dma_dev, &bo->sgt, bo->dir, 0);
err_free:
	sg_free_table(&bo->sgt);
	return err;
}

static void het_bo_unmap(struct het_device *hdev, struct het_bo *bo)
{
	lockdep_assert_held(&hdev->bo_lock);

	if (list_empty(&bo->link))
		return;

	list_del_init(&bo->link);
	dma_unmap_sgtable(hdev->dma_dev, &bo->sgt, bo->dir, 0);
	sg_free_table(&bo->sgt);
}

/* Buffers can outlive the device, and its IOMMU domain with it. */
void het_bo_unmap_all(struct het_device *hdev)
{
	struct het_bo *bo, *next;

	guard(mutex)(&hdev->bo_lock);
	list_for_each_entry_safe(bo, next, &hdev->mapped_bos, link)
		het_bo_unmap(hdev, bo);
}

static void het_bo_free(struct drm_gem_object *obj)
{
	struct het_device *hdev = to_het_device(obj->dev);
	struct het_bo *bo = to_het_bo(obj);

	mutex_lock(&hdev->bo_lock);
	het_bo_unmap(hdev, bo);
	mutex_unlock(&hdev->bo_lock);

	if (bo->pinned)
		drm_gem_shmem_unpin(&bo->shmem);
	drm_gem_shmem_free(&bo->shmem);
}

static struct dma_buf *het_bo_export(struct drm_gem_object *obj, int flags)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static const struct drm_gem_object_funcs het_bo_funcs = {
	.free = het_bo_free,
	.export = het_bo_export,
	.mmap = drm_gem_shmem_object_mmap,
	.vm_ops = &drm_gem_shmem_vm_ops,
};

struct drm_gem_object *het_bo_alloc(struct drm_device *drm, size_t size)
{
	struct het_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);

	if (!bo)
		return ERR_PTR(-ENOMEM);

	INIT_LIST_HEAD(&bo->link);
	bo->shmem.base.funcs = &het_bo_funcs;
	return &bo->shmem.base;
}

int het_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_het_bo_create *args = data;
	struct drm_gem_shmem_object *shmem;
	struct het_bo *bo;
	int err, idx;

	if (args->flags & ~DRM_HET_BO_READ_ONLY || !args->size)
		return -EINVAL;
	if (args->size > DRM_HET_MAX_BO_SIZE)
		return -E2BIG;

	shmem = drm_gem_shmem_create(drm, args->size);
	if (IS_ERR(shmem))
		return PTR_ERR(shmem);

	bo = to_het_bo(&shmem->base);
	bo->dir = args->flags & DRM_HET_BO_READ_ONLY ? DMA_TO_DEVICE : DMA_BIDIRECTIONAL;

	err = drm_gem_shmem_pin(shmem);
	if (err)
		goto out_put;
	bo->pinned = true;

	if (!drm_dev_enter(drm, &idx)) {
		err = -ENODEV;
		goto out_put;
	}
	err = het_bo_map(to_het_device(drm), bo);
	drm_dev_exit(idx);
	if (err)
		goto out_put;

	/* Last, because other threads can use the handle at once. */
	err = drm_gem_handle_create(file, &shmem->base, &args->handle);
	if (err)
		goto out_put;

	args->size = shmem->base.size;
	args->mmap_offset = drm_vma_node_offset_addr(&shmem->base.vma_node);
out_put:
	drm_gem_object_put(&shmem->base);
	return err;
}
