/* SPDX-License-Identifier: MIT */
/* What the selftests share: short forms of the ioctls, which return 0 or an errno. */
#ifndef HET_TEST_H
#define HET_TEST_H

#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "het_accel.h"
#include "kselftest_harness.h"

#define NODE		"/dev/accel/accel0"
#define PAGE		4096
#define SLOW_TEST_S	120

#define MANY(x, n)	((struct drm_het_array){ sizeof((x)[0]), n, (uintptr_t)(x) })
#define ONE(x)		MANY(&(x), 1)
#define JOB(o, p)	((struct drm_het_job){ .op = DRM_HET_OP_##o, .params = ONE(p) })
#define NOP		((struct drm_het_job){ .op = DRM_HET_OP_NOP })

struct client {
	int fd;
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
static inline __u32 new_queue(struct client *c)
{
	struct drm_het_queue_create create = {};

	return call(c, DRM_IOCTL_HET_QUEUE_CREATE, &create) ? 0 : create.queue;
}

static inline int client_open(struct client *c)
{
	*c = (struct client){ .fd = open(NODE, O_RDWR) };
	if (c->fd < 0)
		return errno;
	c->queue = new_queue(c);
	return call(c, DRM_IOCTL_HET_INFO, &c->info);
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

/* Likewise for a new job. */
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
	const __u64 n = 1536;
	struct drm_het_arg args[] = { view_arg(101, n, n), view_arg(101, n, n),
		view_arg(102, n, n) };
	struct drm_het_launch gemm = { "gemm", MANY(args, ARRAY_SIZE(args)) };
	struct drm_het_job jobs[DRM_HET_QUEUE_DEPTH];

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = JOB(LAUNCH, gemm);
	return alloc_f32(c, 101, n, n) ?: alloc_f32(c, 102, n, n) ?:
	       submit_to(c, c->queue, MANY(jobs, ARRAY_SIZE(jobs)));
}

/* Writes to the first file that matches the pattern. */
static inline int write_file(const char *pattern, const char *text)
{
	glob_t found;
	int fd, err;

	if (glob(pattern, GLOB_NOCHECK, NULL, &found))
		return errno;
	fd = open(found.gl_pathv[0], O_WRONLY);
	err = fd < 0 || write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	globfree(&found);
	return err;
}

#define ROW	(PAGE / sizeof(float))

/* A client with a buffer of one page, and memory 1 of one row of that size. */
FIXTURE(het)
{
	struct client c;
	struct buffer b;
	struct drm_het_copy copy;
};

FIXTURE_SETUP(het)
{
	ASSERT_EQ(0, client_open(&self->c));
	ASSERT_EQ(0, buffer_create(&self->c, &self->b, PAGE, 0));
	ASSERT_EQ(0, alloc_f32(&self->c, 1, 1, ROW));
	self->copy = row_copy(1, &self->b, ROW);
}

FIXTURE_TEARDOWN(het)
{
	munmap(self->b.data, PAGE);
	close(self->c.fd);
}

#define HET_TEST(name)	TEST_F_TIMEOUT(het, name, SLOW_TEST_S)

#endif
