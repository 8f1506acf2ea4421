// SPDX-License-Identifier: GPL-2.0
/**
 * DOC: Lifetime and locking
 *
 * A transport makes a &struct het_device and registers it once the device has said hello. To take
 * it away, it marks it as gone, stops the device, and calls het_device_remove(). Open files keep
 * the structure, their queues and their buffers after that, but no DMA mapping.
 *
 * A job is queued, then issued to the device, then landed (its result is known), and then ended,
 * in its queue's order and only once no copy is under way in its windows. A queue lives until it
 * has been destroyed and its jobs have ended, so closing a file never waits for the device.
 *
 * A job has two counts. &het_job.ref keeps its result: its queue holds one while it is among the
 * latest, as does each job and thread that waits for it. &het_job.users keeps its buffers, address
 * ranges and fence: the job holds one until it ends, as does whoever works on a window. Giving
 * those back may sleep, so a worker does it.
 *
 * A registration pins its pages from submission until the device has said that it no longer has
 * them, or is lost. A worker then undoes it, and the context's jobs end only after that.
 *
 * Messages are read in the interrupt handler, and nothing on the way from a device's message to the
 * end of a job sleeps or needs memory. That lets an invalidation, which may come from reclaim, wait
 * for the device. The locks nest in this order:
 *
 * 1. The local transport's list of nodes.
 * 2. &het_device.share_lock, &het_device.import_lock, or &het_inputs.prepare_lock.
 * 3. The address space's lock and a buffer's reservation, then &het_device.bo_lock or
 *    &het_registration.lock.
 * 4. &het_window.lock, which reclaim takes: under it nothing faults or waits for memory.
 * 5. &het_device.lock, with interrupts off, and then the list of users.
 */

#include <linux/module.h>

#include <drm/drm_accel.h>
#include <drm/drm_drv.h>
#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>

#include "het_gem.h"
#include "het_local.h"
#include "het_queue.h"

struct workqueue_struct *het_wq, *het_reset_wq;

static int het_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct drm_het_info *args = data;

	if (args->flags)
		return -EINVAL;

	guard(spinlock_irq)(&hdev->lock);
	*args = hdev->info;
	args->buffer_limit = READ_ONCE(hdev->buffer_limit);
	return 0;
}

static const struct drm_ioctl_desc het_ioctls[] = {
	DRM_IOCTL_DEF_DRV(HET_INFO, het_info_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_BO_CREATE, het_bo_create_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_QUEUE_CREATE, het_queue_create_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_QUEUE_DESTROY, het_queue_destroy_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_SUBMIT, het_submit_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_WAIT, het_wait_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_CANCEL, het_cancel_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_SET_SHARE, het_set_share_ioctl, 0),
};

static int het_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct drm_file *file = filp->private_data;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (vma->vm_pgoff == DRM_HET_STATUS_OFFSET)
		return het_status_mmap(file->driver_priv, vma);
	return drm_gem_mmap(filp, vma);
}

static const struct file_operations het_fops = {
	.owner = THIS_MODULE,
	.open = accel_open,
	.release = drm_release,
	.unlocked_ioctl = drm_ioctl,
	.compat_ioctl = drm_compat_ioctl,
	.poll = drm_poll,
	.read = drm_read,
	.llseek = noop_llseek,
	.mmap = het_mmap,
	.uring_cmd = het_uring_cmd,
	.show_fdinfo = drm_show_fdinfo,
	.fop_flags = FOP_UNSIGNED_OFFSET,
};

const struct drm_driver het_drm_driver = {
	.driver_features = DRIVER_COMPUTE_ACCEL | DRIVER_GEM,
	.open = het_context_open,
	.postclose = het_context_close,
	.show_fdinfo = het_show_fdinfo,
	.gem_prime_import = het_prime_import,
	.prime_handle_to_fd = het_prime_export_fd,
	.ioctls = het_ioctls,
	.num_ioctls = ARRAY_SIZE(het_ioctls),
	.fops = &het_fops,
	.name = DRM_HET_DRIVER_NAME,
	.desc = "Heterogeneous computing",
	.major = 1,
	.minor = 1,
};

static int __init het_init(void)
{
	int err = het_gem_init();

	if (err)
		return err;

	err = -ENOMEM;
	het_wq = alloc_workqueue("het", WQ_UNBOUND, 0);
	if (!het_wq)
		goto err_gem;
	het_reset_wq = alloc_workqueue("het-reset", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!het_reset_wq)
		goto err_wq;

	err = het_virtio_register();
	if (err)
		goto err_reset_wq;
	err = misc_register(&het_control_device);
	if (err)
		goto err_pci;
	return 0;

err_pci:
	het_virtio_unregister();
err_reset_wq:
	destroy_workqueue(het_reset_wq);
err_wq:
	destroy_workqueue(het_wq);
err_gem:
	het_gem_exit();
	return err;
}
module_init(het_init);

static void __exit het_exit(void)
{
	misc_deregister(&het_control_device);
	het_local_remove_all();
	het_virtio_unregister();
	destroy_workqueue(het_reset_wq);
	destroy_workqueue(het_wq);
	het_gem_exit();
}
module_exit(het_exit);

MODULE_DESCRIPTION("Accel driver for het's devices");
MODULE_LICENSE("GPL");
/* MODULE_IMPORT_NS() wants quotes in some kernels and none in others. */
MODULE_INFO(import_ns, "DMA_BUF");
