/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The local transport: a process serves an accel node through an open file of /dev/het-control,
 * with the protocol of het_device.h. One file serves one node, from any number of threads.
 *
 * read() gives one or more whole commands, back to back, and needs room for
 * HET_MAX_COMMAND_SIZE bytes. It blocks unless O_NONBLOCK is set; poll() works. write() takes whole
 * messages, back to back, and never waits for a client. One with an impossible size is EINVAL,
 * as is more than 512 KiB at once.
 *
 * When the file is closed, the node's jobs fail and it stays, down, for the next server. When the
 * driver resets or removes the device, it drops the server: the file polls POLLHUP, and every call
 * fails with ECONNRESET or ENODEV. After a reset, the server attaches anew with another file.
 */
#ifndef _HET_CONTROL_H
#define _HET_CONTROL_H

#include <linux/ioctl.h>

#include "het_device.h"

#define HET_CONTROL_NAME	"het-control"
#define HET_CONTROL_MAX_DEVICES	32

/**
 * struct het_control_attach - Serves a node, and makes it if need be. Needs CAP_SYS_ADMIN.
 * @name: Which node: any text but none that ends in a zero. EBUSY if that one has a server.
 * @hello: With a new epoch.
 * @flags: Zero.
 * @minor: Out: the N of /dev/accel/accelN.
 */
struct het_control_attach {
	char name[32];
	struct het_msg_hello hello;
	__u32 flags;
	__u32 minor;
};

/**
 * struct het_control_remove - Unplugs a node, served or not. Needs CAP_SYS_ADMIN.
 * @name: As it was attached.
 */
struct het_control_remove {
	char name[32];
};

/**
 * struct het_control_copy - Copies rows between a command's window and the server's memory.
 * @id: The command's. ENOENT if it is no longer in flight, ECANCELED if it has been cancelled.
 * @window: Which of its windows.
 * @access: HET_ACCESS_READ copies from the window, and HET_ACCESS_WRITE to it. EACCES if the job
 *	didn't declare that.
 * @offset: Bytes from the start of the window to the first row. ERANGE if a row leaves the window.
 * @row_bytes: The size of a row.
 * @rows: How many.
 * @pitch: Bytes from one row to the next in the window.
 * @data: The address of the first row in the server.
 * @data_pitch: Bytes from one row to the next there.
 *
 * EFAULT if either side is out of reach. A copy that fails may have been done in part.
 */
struct het_control_copy {
	__u64 id;
	__u32 window;
	__u32 access;
	__u64 offset;
	__u64 row_bytes;
	__u64 rows;
	__u64 pitch;
	__u64 data;
	__u64 data_pitch;
};

/**
 * struct het_control_pages - Opens the pages of a HET_OP_REGISTER, as the ioctl's result.
 * @id: The command's. ENOENT if it is no longer in flight.
 *
 * The descriptor is for one shared mmap(). Once the memory has been freed, or the server dropped,
 * every page of that mapping is one scratch page, so that a kernel which still runs does no harm.
 */
struct het_control_pages {
	__u64 id;
};

#define HET_CONTROL_ATTACH	_IOWR('h', 0xc0, struct het_control_attach)
#define HET_CONTROL_REMOVE	_IOW('h', 0xc1, struct het_control_remove)
#define HET_CONTROL_COPY	_IOW('h', 0xc2, struct het_control_copy)
#define HET_CONTROL_PAGES	_IOW('h', 0xc3, struct het_control_pages)

#endif
