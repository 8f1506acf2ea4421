/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_QUEUE_H
#define _HET_QUEUE_H

#include "het_drv.h"

/**
 * struct het_queue - Jobs that run in order. &het_device.lock protects all of it.
 * @ctx: Its owner.
 * @id: Its number there.
 * @in_flight: How many of its jobs the device has.
 * @backlog: Those that it doesn't have yet, oldest first.
 * @link: In &het_device.busy_queues while there is a backlog, else empty.
 * @seqno: The latest job's.
 * @jobs: References to the latest jobs, by seqno modulo the depth.
 */
struct het_queue {
	struct het_context *ctx;
	u32 id;
	unsigned int in_flight;
	struct list_head backlog;
	struct list_head link;
	u64 seqno;
	struct het_job *jobs[DRM_HET_QUEUE_DEPTH];
};

void het_queue_destroy_all(struct het_device *hdev, struct het_context *ctx);

int het_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int het_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
