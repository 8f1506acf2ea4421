/* SPDX-License-Identifier: MIT */
/* Buffers and fences of another driver. */
#ifndef HET_VGEM_H
#define HET_VGEM_H

#include <linux/dma-buf.h>

#include "het_client.h"

/* libdrm doesn't ship vgem's header. */
#define VGEM_FENCE_ATTACH	DRM_IOWR(DRM_COMMAND_BASE + 1, __u32[4])
#define VGEM_FENCE_SIGNAL	DRM_IOW(DRM_COMMAND_BASE + 2, __u32[2])

struct vgem {
	int fd;
	__u32 handle;
	int dma_buf;
	__u32 fence;
	int sync_file;
};

/* A descriptor, or -1. */
static inline int export_buffer(int fd, __u32 handle, __u32 flags)
{
	struct drm_prime_handle prime = { .handle = handle, .flags = flags };

	return ioctl(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime) ? -1 : prime.fd;
}

/* A handle, or 0. */
static inline __u32 import_buffer(int fd, int dma_buf)
{
	struct drm_prime_handle prime = { .fd = dma_buf };

	return ioctl(fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime) ? 0 : prime.handle;
}

static inline int vgem_open(struct vgem *v, __u32 pages)
{
	struct drm_mode_create_dumb dumb = { .height = pages, .width = ROW, .bpp = 32 };

	*v = (struct vgem){ open("/dev/dri/card0", O_RDWR) };
	if (v->fd < 0 || ioctl(v->fd, DRM_IOCTL_MODE_CREATE_DUMB, &dumb))
		return errno;
	v->handle = dumb.handle;
	v->dma_buf = export_buffer(v->fd, v->handle, DRM_RDWR);
	return v->dma_buf < 0 ? errno : 0;
}

/* Makes a sync file that signals when told to, or by itself after ten seconds. */
static inline int gate_close(struct vgem *v)
{
	struct dma_buf_export_sync_file export = { .flags = DMA_BUF_SYNC_RW };
	int err = vgem_open(v, 1);
	__u32 attach[4] = { v->handle, 1 };

	if (err || ioctl(v->fd, VGEM_FENCE_ATTACH, attach) ||
	    ioctl(v->dma_buf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export))
		return errno;
	v->fence = attach[2];
	v->sync_file = export.fd;
	return 0;
}

static inline int gate_open(struct vgem *v)
{
	__u32 signal[2] = { v->fence };

	return ioctl(v->fd, VGEM_FENCE_SIGNAL, signal) ? errno : 0;
}

static inline struct drm_het_job behind(const struct vgem *v, struct drm_het_job job)
{
	job.flags |= DRM_HET_JOB_SYNC_FILE;
	job.sync_file = v->sync_file;
	return job;
}

#endif
