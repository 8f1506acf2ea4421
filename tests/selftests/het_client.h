/* SPDX-License-Identifier: MIT */
/* Short forms of the ioctls, which return 0 or an errno unless they say otherwise. */
#ifndef HET_CLIENT_H
#define HET_CLIENT_H

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "het_accel.h"
#include "kselftest.h"

#define PAGE		4096
#define MIB		(1024UL * 1024)
#define ROW		(PAGE / sizeof(float))
#define SLOW_TEST_S	240

/* Patterns for the sysfs folders of the nodes that het-devd serves. */
#define PCI_NODE	"/sys/bus/virtio/drivers/het/virtio*/accel/accel*"
#define LOCAL_NODE	"/sys/devices/platform/het-local.0/accel/accel*"

#define MANY(x, n)	((struct drm_het_array){ sizeof((x)[0]), n, (uintptr_t)(x) })
#define ONE(x)		MANY(&(x), 1)
#define JOB(o, p)	((struct drm_het_job){ .op = DRM_HET_OP_##o, .params = ONE(p) })
#define NOP		((struct drm_het_job){ .op = DRM_HET_OP_NOP })

struct client {
	int fd;
	int minor;
	struct drm_het_info info;
	__u32 queue;
	struct drm_het_point last;	/* the latest job submitted */
	struct drm_het_wait result;	/* of the latest wait */
};

struct buffer {
	__u32 handle;
	float *data;
	size_t size;
};

static inline int call(struct client *c, unsigned long request, void *args)
{
	return ioctl(c->fd, request, args) ? errno : 0;
}

/* Zero if it fails. */
static inline __u32 queue_with(struct client *c, int priority, __u32 timeout_ms)
{
	struct drm_het_queue_create create = { .priority = priority, .timeout_ms = timeout_ms };

	return call(c, DRM_IOCTL_HET_QUEUE_CREATE, &create) ? 0 : create.queue;
}

static inline __u32 new_queue(struct client *c)
{
	return queue_with(c, DRM_HET_PRIORITY_NORMAL, 0);
}

static inline int destroy_queue(struct client *c, __u32 queue)
{
	return call(c, DRM_IOCTL_HET_QUEUE_DESTROY, &(struct drm_het_queue_destroy){ queue });
}

/* The N of the node that a pattern names, or -1. */
static inline int minor_of(const char *pattern)
{
	glob_t found;
	int minor;

	if (glob(pattern, 0, NULL, &found))
		return -1;
	minor = atoi(strrchr(found.gl_pathv[0], 'l') + 1);
	globfree(&found);
	return minor;
}

static inline int client_open(struct client *c, int minor)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/accel/accel%d", minor);
	*c = (struct client){ .fd = open(path, O_RDWR), .minor = minor };
	if (c->fd < 0)
		return errno;
	c->queue = new_queue(c);
	return call(c, DRM_IOCTL_HET_INFO, &c->info);
}

/* Only root can call it. */
static inline int client_open_as(struct client *c, int minor, uid_t user)
{
	int err = setreuid(user, -1) ? errno : client_open(c, minor);

	return setreuid(0, -1) ? errno : err;
}

/* Waits for the device to be up, and takes its epoch. */
static inline int await_device(struct client *c)
{
	int err;

	while (!(err = call(c, DRM_IOCTL_HET_INFO, &c->info)) && c->info.state != DRM_HET_STATE_UP)
		usleep(20000);
	return err;
}

static inline int buffer_create(struct client *c, struct buffer *b, size_t size, __u32 flags)
{
	struct drm_het_bo_create create = { .size = size, .flags = flags };

	if (call(c, DRM_IOCTL_HET_BO_CREATE, &create))
		return errno;
	b->handle = create.handle;
	b->size = size;
	b->data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, c->fd, create.mmap_offset);
	return b->data == MAP_FAILED ? errno : 0;
}

static inline int buffer_destroy(struct client *c, struct buffer *b)
{
	struct drm_gem_close gem = { .handle = b->handle };

	munmap(b->data, b->size);
	return call(c, DRM_IOCTL_GEM_CLOSE, &gem);
}

static inline int submit_to(struct client *c, __u32 queue, struct drm_het_array jobs)
{
	struct drm_het_submit args = { .queue = queue, .epoch = c->info.epoch, .jobs = jobs };

	if (call(c, DRM_IOCTL_HET_SUBMIT, &args))
		return errno;
	c->last = (struct drm_het_point){ .queue = queue, .seqno = args.seqno };
	return 0;
}

static inline int submit(struct client *c, struct drm_het_job job)
{
	return submit_to(c, c->queue, ONE(job));
}

/* The job's errno, or minus that of the ioctl. */
static inline int outcome(struct client *c, struct drm_het_point job)
{
	c->result = (struct drm_het_wait){ .job = job, .deadline_ns = INT64_MAX };
	return call(c, DRM_IOCTL_HET_WAIT, &c->result) ? -errno : (int)c->result.error;
}

static inline bool has_ended(struct client *c, struct drm_het_point job)
{
	return call(c, DRM_IOCTL_HET_WAIT, &(struct drm_het_wait){ .job = job }) != ETIME;
}

static inline int cancel(struct client *c, struct drm_het_point job)
{
	return call(c, DRM_IOCTL_HET_CANCEL, &(struct drm_het_cancel){ job });
}

/* As outcome(), for a new job. */
static inline int run(struct client *c, struct drm_het_job job)
{
	return submit(c, job) ? -errno : outcome(c, c->last);
}

static inline int alloc_f32(struct client *c, __u64 memory, __u64 rows, __u64 cols)
{
	struct drm_het_alloc alloc = { memory, DRM_HET_TYPE_F32, sizeof(float), rows, cols };

	return run(c, JOB(ALLOC, alloc));
}

/* Between the start of a buffer and the first row of a memory. */
static inline struct drm_het_copy row_copy(__u64 memory, const struct buffer *b, __u64 cols)
{
	return (struct drm_het_copy){ .memory = memory, .rect = { 0, 0, 1, cols },
		.handle = b->handle, .element_size = sizeof(float), .pitch = cols * sizeof(float) };
}

/* Likewise for a plain pointer. */
static inline struct drm_het_copy pointer_copy(__u64 memory, const void *data, __u64 cols)
{
	return (struct drm_het_copy){ .memory = memory, .rect = { 0, 0, 1, cols },
		.element_size = sizeof(float), .offset = (uintptr_t)data,
		.pitch = cols * sizeof(float) };
}

static inline int upload(struct client *c, __u64 memory, const void *data, __u64 cols)
{
	struct drm_het_copy copy = pointer_copy(memory, data, cols);

	return run(c, JOB(UPLOAD, copy));
}

static inline int download(struct client *c, __u64 memory, void *data, __u64 cols)
{
	struct drm_het_copy copy = pointer_copy(memory, data, cols);

	return run(c, JOB(DOWNLOAD, copy));
}

static inline void *anonymous(size_t size, int flags)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
}

/* Starts at a huge page's boundary, and has pages of the size that the advice names. */
static inline void *pages_of(size_t size, int advice)
{
	char *raw = anonymous(size + 2 * MIB, MAP_PRIVATE);
	char *start = raw + 2 * MIB - (uintptr_t)raw % (2 * MIB);

	madvise(start, size, advice);
	return start;
}

static inline struct drm_het_arg pointer_arg(void *data, __u64 cols, __u32 access)
{
	return (struct drm_het_arg){ DRM_HET_ARG_POINTER, DRM_HET_TYPE_F32, (uintptr_t)data,
		{ 0, 0, 1, cols }, access, sizeof(float), cols * sizeof(float) };
}

static inline struct drm_het_arg view_arg(__u64 memory, __u64 rows, __u64 cols)
{
	return (struct drm_het_arg){ .kind = DRM_HET_ARG_MEMORY, .value = memory,
		.view = { 0, 0, rows, cols } };
}

static inline struct drm_het_arg f32_arg(float value)
{
	struct drm_het_arg arg = { .kind = DRM_HET_ARG_SCALAR, .type = DRM_HET_TYPE_F32 };

	memcpy(&arg.value, &value, sizeof(value));
	return arg;
}

/*
 * Fills the first queue with products that take a CPU tens of milliseconds each, so that it stays
 * busy for far longer than a test needs to act. Only the first few ever run. Uses memories 101 up.
 */
static inline int keep_busy(struct client *c)
{
	/* The local device computes under emulation. */
	const __u64 n = c->minor == minor_of(PCI_NODE) ? 1536 : 192;
	struct drm_het_arg args[] = { view_arg(101, n, n), view_arg(101, n, n),
		view_arg(102, n, n) };
	struct drm_het_launch gemm = { "gemm", MANY(args, ARRAY_SIZE(args)) };
	struct drm_het_job jobs[DRM_HET_QUEUE_DEPTH];

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = JOB(LAUNCH, gemm);
	return alloc_f32(c, 101, n, n) ?: alloc_f32(c, 102, n, n) ?:
	       submit_to(c, c->queue, MANY(jobs, ARRAY_SIZE(jobs)));
}

#endif
