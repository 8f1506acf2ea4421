// SPDX-License-Identifier: GPL-2.0
/**
 * DOC: Lifetime and locking
 *
 * A transport makes a &struct het_device and registers it once the device has said hello. To take
 * it away, it calls het_device_unplug(), stops the device, and calls het_device_fini(). Open files
 * keep the structure, their queues and their buffers' pages after that, but no DMA mapping.
 *
 * A queue holds a reference to each of its latest jobs. So does the device to those in flight, a
 * job to those it waits for, and a thread to the one it sleeps on. A job holds its buffer until the
 * device has replied, restarted or been stopped, so closing a file never waits for the device.
 *
 * The locks nest in this order: &het_device.lock, then either &het_device.bo_lock or a buffer's
 * reservation. User memory is touched under none of them, and none is taken in an interrupt.
 */

#include <linux/debugfs.h>
#include <linux/module.h>

#include <drm/drm_accel.h>
#include <drm/drm_drv.h>
#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_managed.h>

#include "het_drv.h"
#include "het_gem.h"
#include "het_job.h"
#include "het_queue.h"
#include "het_sched.h"

#define HET_HELLO_TIMEOUT	(20 * HZ)

static int het_open(struct drm_device *drm, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct het_context *ctx;

	ctx = kzalloc(sizeof(*ctx), GFP_KERNEL_ACCOUNT);
	if (!ctx)
		return -ENOMEM;

	ctx->close_job = het_job_create(hdev, HET_OP_CLOSE, 0);
	if (!ctx->close_job) {
		kfree(ctx);
		return -ENOMEM;
	}
	xa_init_flags(&ctx->queues, XA_FLAGS_ALLOC1);

	mutex_lock(&hdev->lock);
	ctx->id = ++hdev->last_context;
	mutex_unlock(&hdev->lock);

	file->driver_priv = ctx;
	return 0;
}

static void het_postclose(struct drm_device *drm, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct het_context *ctx = file->driver_priv;

	mutex_lock(&hdev->lock);
	het_queue_destroy_all(hdev, ctx);
	het_sched_close_context(hdev, ctx);
	mutex_unlock(&hdev->lock);

	het_job_put(ctx->close_job);
	kfree(ctx);
}

static int het_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct het_device *hdev = to_het_device(drm);
	struct drm_het_info *args = data;

	if (args->flags)
		return -EINVAL;

	guard(mutex)(&hdev->lock);
	*args = hdev->info;
	return 0;
}

static const struct drm_ioctl_desc het_ioctls[] = {
	DRM_IOCTL_DEF_DRV(HET_INFO, het_info_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_BO_CREATE, het_bo_create_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_QUEUE_CREATE, het_queue_create_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_QUEUE_DESTROY, het_queue_destroy_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_SUBMIT, het_submit_ioctl, 0),
	DRM_IOCTL_DEF_DRV(HET_WAIT, het_wait_ioctl, 0),
};

DEFINE_DRM_ACCEL_FOPS(het_fops);

static const struct drm_driver het_drm_driver = {
	.driver_features = DRIVER_COMPUTE_ACCEL | DRIVER_GEM,
	.open = het_open,
	.postclose = het_postclose,
	.gem_create_object = het_bo_alloc,
	.ioctls = het_ioctls,
	.num_ioctls = ARRAY_SIZE(het_ioctls),
	.fops = &het_fops,
	.name = DRM_HET_DRIVER_NAME,
	.desc = "Heterogeneous computing",
	.major = 1,
};

/**
 * het_device_create() - Makes a device that can take messages but that no client sees yet.
 * @parent: The device that the transport's driver is bound to. Unbinding drops the reference.
 * @dma_dev: What to map buffers for.
 * @ops: The transport's.
 * @transport: Passed to @ops.
 *
 * Return: The device, or an error pointer.
 */
struct het_device *het_device_create(struct device *parent, struct device *dma_dev,
				     const struct het_transport_ops *ops, void *transport)
{
	struct het_device *hdev;
	int err;

	hdev = devm_drm_dev_alloc(parent, &het_drm_driver, struct het_device, drm);
	if (IS_ERR(hdev))
		return hdev;

	err = drmm_mutex_init(&hdev->drm, &hdev->lock);
	if (!err)
		err = drmm_mutex_init(&hdev->drm, &hdev->bo_lock);
	if (err)
		return ERR_PTR(err);

	hdev->minor = hdev->drm.accel->index;
	hdev->dma_dev = dma_dev;
	hdev->ops = ops;
	hdev->transport = transport;
	init_completion(&hdev->greeted);
	INIT_LIST_HEAD(&hdev->in_flight);
	INIT_LIST_HEAD(&hdev->busy_queues);
	INIT_LIST_HEAD(&hdev->closing);
	INIT_LIST_HEAD(&hdev->mapped_bos);
	return hdev;
}

/* Waits for the started device's hello, then shows it to clients. */
int het_device_register(struct het_device *hdev)
{
	struct dentry *root = hdev->drm.debugfs_root;
	int err;

	if (wait_for_completion_killable_timeout(&hdev->greeted, HET_HELLO_TIMEOUT) <= 0)
		return dev_err_probe(hdev->drm.dev, -ETIMEDOUT, "no hello from the device\n");

	err = drm_dev_register(&hdev->drm, 0);
	if (err)
		return err;

	debugfs_create_bool("fault_unmapped", 0600, root, &hdev->fault_unmapped);
	debugfs_create_bool("fault_read_only", 0600, root, &hdev->fault_read_only);
	return 0;
}

/* Turns clients away. On return no buffer is being mapped, and the transport won't be called. */
void het_device_unplug(struct het_device *hdev)
{
	drm_dev_unplug(&hdev->drm);

	guard(mutex)(&hdev->lock);
	hdev->transport = NULL;
}

/* Once the device has been stopped: fails every job and takes back every DMA mapping. */
void het_device_fini(struct het_device *hdev)
{
	mutex_lock(&hdev->lock);
	het_sched_fail_all(hdev, ENODEV, "the device was removed");
	mutex_unlock(&hdev->lock);

	het_bo_unmap_all(hdev);
}

MODULE_DESCRIPTION("Accel driver for het's devices");
MODULE_LICENSE("GPL");
