// SPDX-License-Identifier: GPL-2.0
/* Buffers: files in a tmpfs of the driver's own, which gives huge pages. */

#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>
#include <linux/vmalloc.h>

#include <drm/drm_file.h>
#include <drm/drm_prime.h>

#include "het_gem.h"

#ifndef HET_HAVE_VFS_MMAP
#define vfs_mmap	call_mmap
#endif

#ifdef HET_HAVE_SHMEM_VMA_FLAGS
#define HET_SHMEM_FLAGS	mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define HET_SHMEM_FLAGS	VM_NORESERVE
#endif

static struct vfsmount *het_tmpfs;

int het_gem_init(void)
{
	char huge[] = "huge=within_size";

	het_tmpfs = vfs_kern_mount(get_fs_type("tmpfs"), SB_KERNMOUNT, "het",
				   has_transparent_hugepage() ? huge : NULL);
	return PTR_ERR_OR_ZERO(het_tmpfs);
}

void het_gem_exit(void)
{
	kern_unmount(het_tmpfs);
}

static void het_bo_free(struct drm_gem_object *obj)
{
	struct het_device *hdev = to_het_device(obj->dev);
	struct het_bo *bo = to_het_bo(obj);

	mutex_lock(&hdev->bo_lock);
	if (bo->pages)
		het_bo_evict(hdev, bo);
	mutex_unlock(&hdev->bo_lock);

	atomic64_sub(obj->size, &bo->owner->buffer_bytes);
	het_context_put(bo->owner);
	drm_gem_object_release(obj);
	kfree(bo);
}

/* A mapping is one of the file alone. It outlives the buffer, and reclaim needs no help with it. */
static int het_bo_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma)
{
	int err;

	vma->vm_pgoff -= drm_vma_node_start(&obj->vma_node);
	vma->vm_private_data = NULL;
	vma_set_file(vma, obj->filp);
	err = vfs_mmap(obj->filp, vma);
	if (err)
		return err;

	vm_flags_set(vma, VM_DONTEXPAND);
	/* The core took this for the mapping. Our caller has another. */
	drm_gem_object_put(obj);
	return 0;
}

static struct sg_table *het_bo_get_sg_table(struct drm_gem_object *obj)
{
	return drm_prime_pages_to_sg(obj->dev, to_het_bo(obj)->pages, obj->size >> PAGE_SHIFT);
}

static int het_bo_vmap(struct drm_gem_object *obj, struct iosys_map *map)
{
	int err = het_bo_use_locked(obj);

	if (err)
		return err;

	iosys_map_set_vaddr(map, vmap(to_het_bo(obj)->pages, obj->size >> PAGE_SHIFT, VM_MAP,
				      PAGE_KERNEL));
	if (iosys_map_is_set(map))
		return 0;

	het_bo_unuse(obj);
	return -ENOMEM;
}

static void het_bo_vunmap(struct drm_gem_object *obj, struct iosys_map *map)
{
	vunmap(map->vaddr);
	het_bo_unuse(obj);
}

static enum drm_gem_object_status het_bo_status(struct drm_gem_object *obj)
{
	return READ_ONCE(to_het_bo(obj)->pages) ? DRM_GEM_OBJECT_RESIDENT : 0;
}

static const struct drm_gem_object_funcs het_bo_funcs = {
	.free = het_bo_free,
	.mmap = het_bo_mmap,
	.pin = het_bo_use_locked,
	.unpin = het_bo_unuse,
	.get_sg_table = het_bo_get_sg_table,
	.vmap = het_bo_vmap,
	.vunmap = het_bo_vunmap,
	.status = het_bo_status,
};

/* Gives the buffer its pages at once, so that the maker's cgroup pays and hears of a shortage. */
static int het_bo_init(struct het_device *hdev, struct het_bo *bo)
{
	struct drm_gem_object *obj = &bo->base;
	struct file *filp;
	int err;

	if (atomic64_add_return(obj->size, &bo->owner->buffer_bytes) >
	    READ_ONCE(hdev->buffer_limit))
		return -EDQUOT;

	filp = shmem_file_setup_with_mnt(het_tmpfs, "het", obj->size, HET_SHMEM_FLAGS);
	if (IS_ERR(filp))
		return PTR_ERR(filp);
	obj->filp = filp;
	/* Refuses MADV_REMOVE, after which the device would have other pages than the mapping. */
	inode_set_flags(file_inode(filp), S_APPEND, S_APPEND);
	/* Not movable, since the pages stay put while they are mapped for the device. */
	mapping_set_gfp_mask(filp->f_mapping, GFP_HIGHUSER | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);

	err = drm_gem_create_mmap_offset(obj) ?: het_bo_use(bo);
	if (!err)
		het_bo_unuse(obj);
	return err;
}

int het_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_het_bo_create *args = data;
	struct het_bo *bo;
	int err;

	if (args->flags & ~DRM_HET_BO_READ_ONLY || !args->size)
		return -EINVAL;
	if (args->size > DRM_HET_MAX_BO_SIZE)
		return -E2BIG;

	bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);
	if (!bo)
		return -ENOMEM;
	bo->base.funcs = &het_bo_funcs;
	bo->dir = args->flags & DRM_HET_BO_READ_ONLY ? DMA_TO_DEVICE : DMA_BIDIRECTIONAL;
	bo->owner = file->driver_priv;
	kref_get(&bo->owner->ref);
	INIT_LIST_HEAD(&bo->link);
	drm_gem_private_object_init(drm, &bo->base, PAGE_ALIGN(args->size));

	/* The handle comes last, because other threads can use it at once. */
	err = het_bo_init(to_het_device(drm), bo) ?:
	      drm_gem_handle_create(file, &bo->base, &args->handle);
	if (!err) {
		args->size = bo->base.size;
		args->mmap_offset = drm_vma_node_offset_addr(&bo->base.vma_node);
	}
	drm_gem_object_put(&bo->base);
	return err;
}
