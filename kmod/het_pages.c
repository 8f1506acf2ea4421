// SPDX-License-Identifier: GPL-2.0
/* A buffer has pages and a DMA mapping while it is in use, and keeps them until memory is short. */

#include <linux/dma-mapping.h>
#include <linux/shrinker.h>
#include <linux/swap.h>

#include <drm/drm_drv.h>
#include <drm/drm_prime.h>

#include "het_gem.h"

static int het_bo_map(struct het_device *hdev, struct het_bo *bo, struct page **pages)
{
	size_t size = bo->base.size;
	struct sg_table *sgt;
	int err;

	sgt = drm_prime_pages_to_sg(&hdev->drm, pages, size >> PAGE_SHIFT);
	if (IS_ERR(sgt))
		return PTR_ERR(sgt);

	err = dma_map_sgtable(hdev->dma_dev, sgt, bo->dir, HET_DMA_ATTRS);
	if (err) {
		sg_free_table(sgt);
		kfree(sgt);
		return err;
	}
	bo->sgt = sgt;
	return 0;
}

static void het_bo_unmap(struct het_device *hdev, struct het_bo *bo)
{
	lockdep_assert_held(&hdev->bo_lock);

	if (!bo->sgt)
		return;

	dma_unmap_sgtable(hdev->dma_dev, bo->sgt, bo->dir, HET_DMA_ATTRS);
	sg_free_table(bo->sgt);
	kfree(bo->sgt);
	bo->sgt = NULL;
}

/* Buffers can outlive the device, and its IOMMU domain with it. */
void het_bo_unmap_all(struct het_device *hdev)
{
	struct het_bo *bo;

	guard(mutex)(&hdev->bo_lock);
	list_for_each_entry(bo, &hdev->idle_bos, link)
		het_bo_unmap(hdev, bo);
	list_for_each_entry(bo, &hdev->used_bos, link)
		het_bo_unmap(hdev, bo);
}

static int het_bo_populate(struct het_device *hdev, struct het_bo *bo)
{
	struct page **pages = drm_gem_get_pages(&bo->base);
	int err = 0, idx;
	size_t i;

	if (IS_ERR(pages))
		return PTR_ERR(pages);

	/* Once the device is gone, only importers have a use for the pages. */
	if (het_maps_windows(hdev) && drm_dev_enter(&hdev->drm, &idx)) {
		err = het_bo_map(hdev, bo, pages);
		drm_dev_exit(idx);
	}
	if (err) {
		drm_gem_put_pages(&bo->base, pages, false, false);
		return err;
	}

	bo->huge_bytes = 0;
	for (i = 0; i < bo->base.size >> PAGE_SHIFT; i++)
		bo->huge_bytes += folio_test_pmd_mappable(page_folio(pages[i])) ? PAGE_SIZE : 0;

	guard(mutex)(&hdev->bo_lock);
	WRITE_ONCE(bo->pages, pages);
	hdev->resident_bytes += bo->base.size;
	hdev->huge_bytes += bo->huge_bytes;
	return 0;
}

/* Leaves an idle buffer's data to its file, which can be swapped. */
void het_bo_evict(struct het_device *hdev, struct het_bo *bo)
{
	lockdep_assert_held(&hdev->bo_lock);

	het_bo_unmap(hdev, bo);
	drm_gem_put_pages(&bo->base, bo->pages, true, false);
	WRITE_ONCE(bo->pages, NULL);
	list_del_init(&bo->link);
	hdev->idle_bytes -= bo->base.size;
	hdev->resident_bytes -= bo->base.size;
	hdev->huge_bytes -= bo->huge_bytes;
}

static void het_bo_count_use(struct het_device *hdev, struct het_bo *bo)
{
	lockdep_assert_held(&hdev->bo_lock);

	if (bo->uses++)
		return;
	if (bo->pages)
		hdev->idle_bytes -= bo->base.size;
	list_move(&bo->link, &hdev->used_bos);
}

/* Keeps a buffer of our own in memory and mapped, until het_bo_unuse(). */
int het_bo_use_locked(struct drm_gem_object *obj)
{
	struct het_device *hdev = to_het_device(obj->dev);
	struct het_bo *bo = to_het_bo(obj);
	int err;

	dma_resv_assert_held(obj->resv);

	mutex_lock(&hdev->bo_lock);
	het_bo_count_use(hdev, bo);
	mutex_unlock(&hdev->bo_lock);

	err = bo->pages ? 0 : het_bo_populate(hdev, bo);
	if (err)
		het_bo_unuse(obj);
	return err;
}

int het_bo_use(struct het_bo *bo)
{
	int err;

	dma_resv_lock(bo->base.resv, NULL);
	err = het_bo_use_locked(&bo->base);
	dma_resv_unlock(bo->base.resv);
	return err;
}

/* As het_bo_use(), if that needs no wait for pages. */
bool het_bo_try_use(struct het_bo *bo)
{
	struct het_device *hdev = to_het_device(bo->base.dev);

	guard(mutex)(&hdev->bo_lock);
	if (bo->pages)
		het_bo_count_use(hdev, bo);
	return bo->pages;
}

void het_bo_unuse(struct drm_gem_object *obj)
{
	struct het_device *hdev = to_het_device(obj->dev);
	struct het_bo *bo = to_het_bo(obj);

	guard(mutex)(&hdev->bo_lock);
	if (--bo->uses)
		return;

	list_del_init(&bo->link);
	if (bo->pages) {
		list_add_tail(&bo->link, &hdev->idle_bos);
		hdev->idle_bytes += obj->size;
	}
}

static unsigned long het_shrinker_count(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct het_device *hdev = shrinker->private_data;

	return get_nr_swap_pages() > 0 ? READ_ONCE(hdev->idle_bytes) >> PAGE_SHIFT : 0;
}

static unsigned long het_shrinker_scan(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct het_device *hdev = shrinker->private_data;
	unsigned long freed = 0;
	struct het_bo *bo;

	if (!mutex_trylock(&hdev->bo_lock))
		return SHRINK_STOP;

	while (freed < sc->nr_to_scan && !list_empty(&hdev->idle_bos)) {
		bo = list_first_entry(&hdev->idle_bos, struct het_bo, link);
		freed += bo->base.size >> PAGE_SHIFT;
		hdev->evicted_bytes += bo->base.size;
		het_bo_evict(hdev, bo);
	}
	mutex_unlock(&hdev->bo_lock);

	sc->nr_scanned = freed;
	return freed ?: SHRINK_STOP;
}

int het_shrinker_init(struct het_device *hdev)
{
	hdev->shrinker = shrinker_alloc(0, "het-accel%u", hdev->minor);
	if (!hdev->shrinker)
		return -ENOMEM;

	hdev->shrinker->count_objects = het_shrinker_count;
	hdev->shrinker->scan_objects = het_shrinker_scan;
	hdev->shrinker->private_data = hdev;
	shrinker_register(hdev->shrinker);
	return 0;
}
