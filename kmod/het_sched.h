/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_SCHED_H
#define _HET_SCHED_H

#include "het_drv.h"

struct het_queue;

/* The caller of each of these holds &het_device.lock. */
void het_sched_add(struct het_device *hdev, struct het_queue *queue, struct het_job *job);
void het_sched_run(struct het_device *hdev);
void het_sched_receive(struct het_device *hdev, const void *data, size_t size);
void het_sched_detach_queue(struct het_device *hdev, struct het_queue *queue);
void het_sched_close_context(struct het_device *hdev, struct het_context *ctx);
void het_sched_fail_all(struct het_device *hdev, int error, const char *text);

#endif
