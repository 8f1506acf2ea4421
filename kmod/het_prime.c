// SPDX-License-Identifier: GPL-2.0
/* Buffers of other devices. They stay mapped from import on, since only their exporter can swap. */

#include <linux/dma-buf.h>
#include <linux/file.h>

#include <drm/drm_drv.h>
#include <drm/drm_prime.h>

#include "het_gem.h"

static void het_import_unmap(struct het_device *hdev, struct het_bo *bo)
{
	lockdep_assert_held(&hdev->import_lock);

	list_del_init(&bo->link);
	if (bo->sgt)
		dma_buf_unmap_attachment_unlocked(bo->base.import_attach, bo->sgt, bo->dir);
	bo->sgt = NULL;
}

void het_prime_unmap_all(struct het_device *hdev)
{
	struct het_bo *bo, *next;

	guard(mutex)(&hdev->import_lock);
	list_for_each_entry_safe(bo, next, &hdev->imports, link)
		het_import_unmap(hdev, bo);
}

/*
 * dma_buf_vmap() warns if the exporter fails, which any user could bring about by running short of
 * memory. So these two call the exporter themselves, under the same lock.
 */
static int het_import_vmap(struct dma_buf *dma_buf, struct iosys_map *map)
{
	int err;

	if (!dma_buf->ops->vmap)
		return -EINVAL;

	dma_resv_lock(dma_buf->resv, NULL);
	err = dma_buf->ops->vmap(dma_buf, map);
	dma_resv_unlock(dma_buf->resv);
	if (err)
		iosys_map_clear(map);
	return err;
}

static void het_import_vunmap(struct dma_buf *dma_buf, struct iosys_map *map)
{
	if (iosys_map_is_null(map) || !dma_buf->ops->vunmap)
		return;

	dma_resv_lock(dma_buf->resv, NULL);
	dma_buf->ops->vunmap(dma_buf, map);
	dma_resv_unlock(dma_buf->resv);
}

static int het_import_map(struct het_device *hdev, struct het_bo *bo)
{
	struct dma_buf_attachment *attach = bo->base.import_attach;
	struct sg_table *sgt;
	int err;

	if (!het_maps_windows(hdev)) {
		err = het_import_vmap(attach->dmabuf, &bo->map);
		return err ?: bo->map.is_iomem ? -EOPNOTSUPP : 0;
	}

	guard(mutex)(&hdev->import_lock);
	if (READ_ONCE(hdev->info.state) == DRM_HET_STATE_GONE)
		return -ENODEV;

	sgt = dma_buf_map_attachment_unlocked(attach, bo->dir);
	if (IS_ERR(sgt))
		return PTR_ERR(sgt);
	bo->sgt = sgt;
	list_add(&bo->link, &hdev->imports);
	return 0;
}

static void het_import_free(struct drm_gem_object *obj)
{
	struct het_device *hdev = to_het_device(obj->dev);
	struct het_bo *bo = to_het_bo(obj);

	mutex_lock(&hdev->import_lock);
	het_import_unmap(hdev, bo);
	mutex_unlock(&hdev->import_lock);

	het_import_vunmap(obj->import_attach->dmabuf, &bo->map);
	drm_prime_gem_destroy(obj, NULL);
	drm_gem_object_release(obj);
	kfree(bo);
}

/* Without mmap: a client maps the dma-buf itself. */
static const struct drm_gem_object_funcs het_import_funcs = {
	.free = het_import_free,
};

struct drm_gem_object *het_prime_import(struct drm_device *drm, struct dma_buf *dma_buf)
{
	struct het_device *hdev = to_het_device(drm);
	bool writable = dma_buf->file->f_mode & FMODE_WRITE;
	struct dma_buf_attachment *attach;
	struct drm_gem_object *obj;
	struct het_bo *bo;
	int err;

	/*
	 * The core gives back this device's own buffers, and refuses all others. A read-only export
	 * needs an object of its own even here, since the original can be written and mapped.
	 */
	obj = writable ? drm_gem_prime_import(drm, dma_buf) : ERR_PTR(-EINVAL);
	if (!IS_ERR(obj))
		return obj;
	if (!PAGE_ALIGNED(dma_buf->size))
		return ERR_PTR(-EINVAL);

	bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);
	if (!bo)
		return ERR_PTR(-ENOMEM);

	attach = dma_buf_attach(dma_buf, hdev->dma_dev ?: drm->dev);
	if (IS_ERR(attach)) {
		kfree(bo);
		return ERR_CAST(attach);
	}
	get_dma_buf(dma_buf);

	obj = &bo->base;
	obj->funcs = &het_import_funcs;
	obj->resv = dma_buf->resv;
	obj->import_attach = attach;
	bo->dir = writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	INIT_LIST_HEAD(&bo->link);
	drm_gem_private_object_init(drm, obj, dma_buf->size);

	err = het_import_map(hdev, bo);
	if (err) {
		drm_gem_object_put(obj);
		return ERR_PTR(err);
	}
	return obj;
}

/* A buffer has one dma-buf, so the core would answer a read-only export with a writable one. */
int het_prime_export_fd(struct drm_device *drm, struct drm_file *file, u32 handle, u32 flags,
			int *fd)
{
	struct dma_buf *dma_buf = drm_gem_prime_handle_to_dmabuf(drm, file, handle, flags);

	if (IS_ERR(dma_buf))
		return PTR_ERR(dma_buf);

	if (dma_buf->file->f_mode & FMODE_WRITE && !(flags & DRM_RDWR))
		*fd = -EBUSY;
	else
		*fd = dma_buf_fd(dma_buf, flags);
	if (*fd >= 0)
		return 0;

	dma_buf_put(dma_buf);
	return *fd;
}
