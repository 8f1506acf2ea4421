// SPDX-License-Identifier: GPL-2.0
/* Not part of the module: Kbuild defines HET_HAVE_X for each PROBE_X with which this compiles. */

#include <linux/io_uring/cmd.h>
#include <linux/mm.h>
#include <linux/shmem_fs.h>
#include <linux/virtio.h>

#ifdef PROBE_DRM_TIMEOUT
#include <drm/drm_timeout.h>
#endif

static __maybe_unused void het_probe(void)
{
#ifdef PROBE_ADD_PREMAPPED
	(void)virtqueue_add_inbuf_premapped;
#endif
#ifdef PROBE_VFS_MMAP
	(void)vfs_mmap;
#endif
#ifdef PROBE_SHMEM_VMA_FLAGS
	shmem_file_setup_with_mnt(NULL, "", 0, mk_vma_flags(VMA_NORESERVE_BIT));
#endif
#ifdef PROBE_URING_DONE32
	(void)io_uring_cmd_done32;
#endif
#ifdef PROBE_URING_FROM_TW
	(void)io_uring_cmd_from_tw;
#endif
}
