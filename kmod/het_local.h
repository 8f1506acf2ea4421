/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _HET_LOCAL_H
#define _HET_LOCAL_H

#include <linux/kfifo.h>
#include <linux/miscdevice.h>

#include "het_control.h"
#include "het_drv.h"

/**
 * struct het_server - An open file of the control node.
 * @hdev: A reference to the device that it serves or served. Set once.
 * @error: Under that device's lock: zero while it serves, and then why it no longer does.
 * @commands: Under the device's lock.
 * @read_lock: Held from a look at @commands until they are taken out. It protects @outgoing.
 * @wait: Woken for commands and for @error.
 * @outgoing: Commands on their way out, which stay in @commands until they have arrived.
 */
struct het_server {
	struct het_device *hdev;
	int error;
	struct kfifo commands;
	struct mutex read_lock; /* see above */
	wait_queue_head_t wait;
	u8 outgoing[] __aligned(8);
};

/* het_control.c */
extern struct miscdevice het_control_device;

/* het_copy.c */
int het_copy(struct het_job *job, struct het_control_copy *copy);

/* het_local.c */
int het_local_attach(struct het_server *server, struct het_control_attach *args);
void het_local_detach(struct het_server *server);
int het_local_remove(const char *name);
void het_local_remove_all(void);

#endif
