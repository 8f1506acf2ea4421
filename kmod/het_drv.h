/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_DRV_H
#define _HET_DRV_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include <drm/drm_device.h>

#include "het_accel.h"
#include "het_device.h"

struct het_job;

/**
 * struct het_transport_ops - How commands reach a device. Both are called with &het_device.lock
 * held. The other way, a transport calls het_sched_receive().
 * @send: Copies a command for the device. Returns false if there is no room until the next message.
 * @kick: Tells the device of the commands sent so far.
 */
struct het_transport_ops {
	bool (*send)(void *transport, const void *cmd, size_t size);
	void (*kick)(void *transport);
};

/**
 * struct het_device - One accel node.
 * @drm: Its DRM device, which open files keep alive.
 * @minor: The N of /dev/accel/accelN.
 * @dma_dev: What buffers are mapped for.
 * @ops: The transport's.
 * @greeted: Completes with the device's first hello.
 * @fault_unmapped: In debugfs: aim copies at an address that is never mapped.
 * @fault_read_only: In debugfs: leave it to the IOMMU to refuse downloads to read-only buffers.
 * @lock: Protects the fields from here to @closing, and all contexts, queues and submitted jobs.
 * @transport: NULL once the device is gone.
 * @info: From the latest hello, with the epoch that clients see.
 * @wire_epoch: The device's own number for that epoch.
 * @last_context: The latest context's id.
 * @last_command: The latest command's id.
 * @in_flight_count: The length of @in_flight.
 * @in_flight: Jobs that the device has, oldest first.
 * @busy_queues: Queues with jobs that it doesn't have yet, in the order of their turns.
 * @closing: HET_OP_CLOSE jobs that it doesn't have yet.
 * @bo_lock: Protects @mapped_bos.
 * @mapped_bos: Buffers that have a DMA mapping.
 */
struct het_device {
	struct drm_device drm;
	u32 minor;
	struct device *dma_dev;
	const struct het_transport_ops *ops;
	struct completion greeted;
	bool fault_unmapped;
	bool fault_read_only;

	struct mutex lock; /* see above */
	void *transport;
	struct drm_het_info info;
	u64 wire_epoch;
	u64 last_context;
	u64 last_command;
	unsigned int in_flight_count;
	struct list_head in_flight;
	struct list_head busy_queues;
	struct list_head closing;

	struct mutex bo_lock; /* see above */
	struct list_head mapped_bos;
};

/**
 * struct het_context - One open file.
 * @id: Stamped on its commands.
 * @queues: Its &struct het_queue objects, by number.
 * @next_queue: Where the search for a free number starts.
 * @used: Whether the device has had a command of it.
 * @close_job: Made in advance, because closing can't fail.
 */
struct het_context {
	u64 id;
	struct xarray queues;
	u32 next_queue;
	bool used;
	struct het_job *close_job;
};

static inline struct het_device *to_het_device(struct drm_device *drm)
{
	return container_of(drm, struct het_device, drm);
}

struct het_device *het_device_create(struct device *parent, struct device *dma_dev,
				     const struct het_transport_ops *ops, void *transport);
int het_device_register(struct het_device *hdev);
void het_device_unplug(struct het_device *hdev);
void het_device_fini(struct het_device *hdev);

#endif
