// SPDX-License-Identifier: GPL-2.0
/* Open files: their beginning and end, their status pages and their fdinfo. */

#include <linux/mm.h>
#include <linux/vmalloc.h>

#include <drm/drm_file.h>
#include <drm/drm_print.h>

#include "het_queue.h"

#define HET_STATUS_PAGES	DIV_ROUND_UP(sizeof(struct drm_het_status), PAGE_SIZE)

static void het_context_release(struct kref *ref)
{
	struct het_context *ctx = container_of(ref, struct het_context, ref);

	if (ctx->user)
		het_user_put(ctx->user);
	kfree(ctx);
}

void het_context_put(struct het_context *ctx)
{
	kref_put(&ctx->ref, het_context_release);
}

/* The limit bounds how long the scheduler, which visits every busy queue, keeps interrupts off. */
static int het_context_add(struct het_device *hdev, struct het_context *ctx)
{
	guard(mutex)(&hdev->share_lock);
	het_share_apply(hdev, ctx);

	guard(spinlock_irq)(&hdev->lock);
	if (list_count_nodes(&hdev->contexts) >= DRM_HET_MAX_CONTEXTS ||
	    (ctx->user->contexts >= DRM_HET_MAX_USER_CONTEXTS &&
	     !uid_eq(ctx->user->uid, GLOBAL_ROOT_UID)))
		return -ENOSPC;

	ctx->user->contexts++;
	ctx->id = ++hdev->last_context;
	ctx->status->epoch = hdev->info.epoch;
	ctx->status->state = hdev->info.state;
	list_add(&ctx->link, &hdev->contexts);
	return 0;
}

int het_context_open(struct drm_device *drm, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct het_context *ctx;
	int err = -ENOMEM;

	ctx = kzalloc(sizeof(*ctx), GFP_KERNEL_ACCOUNT);
	if (!ctx)
		return -ENOMEM;
	kref_init(&ctx->ref);
	xa_init_flags(&ctx->registered, XA_FLAGS_ACCOUNT);
	ctx->user = het_user_get_current(hdev);
	if (!ctx->user)
		goto err_put;

	ctx->status = __vmalloc(HET_STATUS_PAGES * PAGE_SIZE,
				GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!ctx->status)
		goto err_put;
	ctx->close_job = het_job_create(hdev, HET_OP_CLOSE, 0);
	if (!ctx->close_job)
		goto err_status;
	ctx->close_queue = het_queue_alloc(ctx);
	if (!ctx->close_queue)
		goto err_job;

	ctx->pid = get_task_pid(current, PIDTYPE_TGID);
	err = het_context_add(hdev, ctx);
	if (err)
		goto err_queue;

	file->driver_priv = ctx;
	file->event_space = DRM_HET_MAX_PENDING * sizeof(struct drm_het_event);
	return 0;

err_queue:
	put_pid(ctx->pid);
	het_queue_abandon(ctx->close_queue);
err_job:
	het_job_discard(ctx->close_job);
err_status:
	vfree(ctx->status);
err_put:
	het_context_put(ctx);
	return err;
}

void het_context_close(struct drm_device *drm, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct het_context *ctx = file->driver_priv;
	unsigned int i;

	for (i = 0; i < DRM_HET_MAX_QUEUES; i++) {
		guard(spinlock_irq)(&hdev->lock);
		if (ctx->queues[i])
			het_queue_destroy(hdev, ctx->queues[i]);
	}

	spin_lock_irq(&hdev->lock);
	list_del(&ctx->link);
	ctx->user->contexts--;
	if (ctx->used && hdev->info.state == DRM_HET_STATE_UP) {
		het_sched_add(ctx->close_queue, ctx->close_job, ktime_get_ns());
		ctx->close_job = NULL;
	}
	het_queue_abandon(ctx->close_queue);
	het_sched_run(hdev);
	spin_unlock_irq(&hdev->lock);

	if (ctx->close_job)
		het_job_discard(ctx->close_job);
	vfree(ctx->status);
	put_pid(ctx->pid);
	het_context_put(ctx);
}

/* By fault, so that the pages can still be read after an unplug has emptied the mapping. */
static vm_fault_t het_status_fault(struct vm_fault *vmf)
{
	if (vmf->pgoff >= HET_STATUS_PAGES)
		return VM_FAULT_SIGBUS;

	vmf->page = vmalloc_to_page(vmf->vma->vm_private_data + (vmf->pgoff << PAGE_SHIFT));
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct het_status_vm_ops = {
	.fault = het_status_fault,
};

int het_status_mmap(struct het_context *ctx, struct vm_area_struct *vma)
{
	if (vma_pages(vma) > HET_STATUS_PAGES)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EACCES;

	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, VM_MAYWRITE);
	vma->vm_ops = &het_status_vm_ops;
	vma->vm_private_data = ctx->status;
	return 0;
}

void het_show_fdinfo(struct drm_printer *p, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(file->minor->dev);
	struct het_context *ctx = file->driver_priv;
	u64 compute_ns, copy_ns, energy_uj;
	int priority;
	u32 weight;

	spin_lock_irq(&hdev->lock);
	compute_ns = ctx->compute_ns;
	copy_ns = ctx->copy_ns;
	energy_uj = ctx->energy_uj;
	priority = ctx->priority;
	weight = ctx->weight;
	spin_unlock_irq(&hdev->lock);

	/* The core looks for PCI at the parent, which is the virtio device. */
	if (hdev->dma_dev)
		drm_printf(p, "drm-pdev:\t%s\n", dev_name(hdev->dma_dev));
	drm_printf(p, "drm-engine-compute:\t%llu ns\n", compute_ns);
	drm_printf(p, "drm-engine-copy:\t%llu ns\n", copy_ns);
	drm_show_memory_stats(p, file);
	drm_printf(p, "het-priority:\t%d\nhet-weight:\t%u\n", priority, weight);
	drm_printf(p, "het-energy:\t%llu uJ\n", energy_uj);
}
