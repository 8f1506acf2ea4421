// SPDX-License-Identifier: GPL-2.0
/* A device's life: made, up, down and up again, gone. */

#include <linux/debugfs.h>
#include <linux/mm.h>

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_managed.h>

#include "het_gem.h"
#include "het_queue.h"
#include "het_register.h"
#include "het_trace.h"

#define HET_HELLO_TIMEOUT	(20 * HZ)
#define HET_DEFAULT_TIMEOUT_MS	60000

static void het_device_tick(struct timer_list *timer)
{
	struct het_device *hdev = container_of(timer, struct het_device, tick);

	guard(spinlock_irqsave)(&hdev->lock);
	het_sched_watch(hdev);
	het_sched_run(hdev);
}

static void het_device_run(struct work_struct *work)
{
	struct het_device *hdev = container_of(work, struct het_device, run_work);

	guard(spinlock_irq)(&hdev->lock);
	het_sched_run(hdev);
}

static void het_device_fence_signalled(struct work_struct *work)
{
	struct het_device *hdev = container_of(work, struct het_device, fence_work);

	guard(spinlock_irq)(&hdev->lock);
	het_queue_wake_all(hdev, &hdev->fenced_queues);
	het_sched_run(hdev);
}

static void het_device_release(struct drm_device *drm, void *unused)
{
	struct het_device *hdev = to_het_device(drm);

	cancel_work_sync(&hdev->fence_work);
	timer_shutdown_sync(&hdev->tick);
	cancel_work_sync(&hdev->run_work);
	shrinker_free(hdev->shrinker);
	het_share_forget_all(hdev);
	put_device(hdev->dma_dev);
}

/**
 * het_device_create() - Makes a device that can take messages but that no client sees yet.
 * @parent: Whose managed resources hold the first reference.
 * @dma_dev: What to map memory for, or NULL.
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

	hdev->minor = hdev->drm.accel->index;
	hdev->drm.accel->kdev->groups = het_sysfs_groups;
	hdev->dma_dev = get_device(dma_dev);
	hdev->ops = ops;
	hdev->transport = transport;
	hdev->timeout_ms = HET_DEFAULT_TIMEOUT_MS;
	hdev->buffer_limit = (u64)totalram_pages() / 2 << PAGE_SHIFT;
	hdev->info.state = DRM_HET_STATE_DOWN;
	init_completion(&hdev->greeted);
	init_waitqueue_head(&hdev->released);
	timer_setup(&hdev->tick, het_device_tick, 0);
	INIT_WORK(&hdev->run_work, het_device_run);
	INIT_WORK(&hdev->fence_work, het_device_fence_signalled);
	spin_lock_init(&hdev->lock);
	mutex_init(&hdev->share_lock);
	mutex_init(&hdev->bo_lock);
	mutex_init(&hdev->import_lock);
	INIT_LIST_HEAD(&hdev->contexts);
	INIT_LIST_HEAD(&hdev->busy_queues);
	INIT_LIST_HEAD(&hdev->fenced_queues);
	INIT_LIST_HEAD(&hdev->registrations);
	INIT_LIST_HEAD(&hdev->notices);
	INIT_LIST_HEAD(&hdev->shares);
	INIT_LIST_HEAD(&hdev->idle_bos);
	INIT_LIST_HEAD(&hdev->used_bos);
	INIT_LIST_HEAD(&hdev->imports);

	err = drmm_add_action_or_reset(&hdev->drm, het_device_release, NULL) ?:
	      het_shrinker_init(hdev);
	return err ? ERR_PTR(err) : hdev;
}

/* Waits for the started device's hello, then shows it to clients. */
int het_device_register(struct het_device *hdev)
{
	int err;

	if (wait_for_completion_killable_timeout(&hdev->greeted, HET_HELLO_TIMEOUT) <= 0)
		return dev_err_probe(hdev->drm.dev, -ETIMEDOUT, "no hello from the device\n");

	err = drm_dev_register(&hdev->drm, 0);
	if (err || !het_has_iommu(hdev))
		return err;

	debugfs_create_bool("fault_unmapped", 0600, hdev->drm.debugfs_root, &hdev->fault_unmapped);
	debugfs_create_bool("fault_read_only", 0600, hdev->drm.debugfs_root,
			    &hdev->fault_read_only);
	return 0;
}

/* Counts a job that has ended, or a registration that has been undone. */
void het_device_finish_one(struct het_device *hdev)
{
	lockdep_assert_held(&hdev->lock);

	if (!--hdev->unfinished && hdev->info.state == DRM_HET_STATE_GONE)
		wake_up_all(&hdev->released);
}

/* A device that is gone stays so. */
void het_device_set_state(struct het_device *hdev, enum drm_het_state state)
{
	struct het_context *ctx;

	lockdep_assert_held(&hdev->lock);

	if (hdev->info.state == DRM_HET_STATE_GONE)
		return;

	WRITE_ONCE(hdev->info.state, state);
	list_for_each_entry(ctx, &hdev->contexts, link) {
		WRITE_ONCE(ctx->status->epoch, hdev->info.epoch);
		/* Pairs with a client's acquiring load: with UP, it sees the new epoch. */
		smp_store_release(&ctx->status->state, state);
	}
}

/* Takes back a device that no longer answers. Its jobs fail once the transport has stopped it. */
void het_device_reset(struct het_device *hdev, const char *why)
{
	if (hdev->info.state != DRM_HET_STATE_UP)
		return;

	dev_notice_ratelimited(hdev->drm.dev, "resetting accel%u: %s\n", hdev->minor, why);
	hdev->counters.resets++;
	trace_het_reset(hdev->minor);
	het_device_set_state(hdev, DRM_HET_STATE_DOWN);
	hdev->ops->reset(hdev->transport);
}

/* The device will never again act on a command that it has had. */
void het_device_lost(struct het_device *hdev, const char *text)
{
	het_device_set_state(hdev, DRM_HET_STATE_DOWN);
	het_registration_end_all(hdev, NULL);
	if (hdev->info.state == DRM_HET_STATE_GONE)
		het_sched_fail_all(hdev, ENODEV, "the device was removed");
	else
		het_sched_fail_all(hdev, ECONNRESET, text);
}

/* For a registered device that is gone and lost: turns clients away, and ends all DMA mappings. */
void het_device_remove(struct het_device *hdev)
{
	spin_lock_irq(&hdev->lock);
	wait_event_lock_irq(hdev->released, !hdev->unfinished, hdev->lock);
	spin_unlock_irq(&hdev->lock);

	drm_dev_unplug(&hdev->drm);
	het_bo_unmap_all(hdev);
	het_prime_unmap_all(hdev);
}
