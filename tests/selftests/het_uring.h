/* SPDX-License-Identifier: MIT */
#ifndef HET_URING_H
#define HET_URING_H

#include <liburing.h>

#include "het_client.h"

/* Adds an SQE with 16 bytes of command. */
static inline struct io_uring_sqe *uring_add(struct io_uring *ring, struct client *c, __u32 op,
					     const void *cmd, __u64 tag)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
	char *raw = (char *)sqe;

	*sqe = (struct io_uring_sqe){ IORING_OP_URING_CMD, .fd = c->fd, .user_data = tag };
	sqe->cmd_op = op;
	memcpy(raw + offsetof(struct io_uring_sqe, cmd), cmd, 16);
	return sqe;
}

static inline struct io_uring_sqe *uring_add_batch(struct io_uring *ring, struct client *c,
						   struct drm_het_submit *batch, __u64 tag)
{
	struct drm_het_uring_submit where = { (uintptr_t)batch, sizeof(*batch) };

	return uring_add(ring, c, DRM_HET_URING_SUBMIT, &where, tag);
}

/* Submits what has been added, and takes one CQE. */
static inline struct io_uring_cqe *uring_next(struct io_uring *ring)
{
	struct io_uring_cqe *cqe = NULL;

	io_uring_submit(ring);
	while (io_uring_wait_cqe(ring, &cqe) == -EINTR)
		;
	io_uring_cqe_seen(ring, cqe);
	return cqe;
}

#endif
