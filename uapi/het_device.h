/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The protocol between het.ko and a device. */
#ifndef _HET_DEVICE_H
#define _HET_DEVICE_H

#include <linux/types.h>

enum het_op {
	HET_OP_NOP,
	HET_OP_UPLOAD,
	HET_OP_DOWNLOAD,
	HET_OP_LAUNCH,
};

#endif
