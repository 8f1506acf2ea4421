// SPDX-License-Identifier: MIT
/* Each kind of bad input gets its own errno, and queues nothing. */
#include "het_test.h"

/* Checks the errno of an upload that differs from a good one in one field. */
#define EXPECT_UPLOAD(err, field, value) do {				\
	struct drm_het_copy copy = self->copy;				\
									\
	copy.field = (value);						\
	EXPECT_EQ(err, submit(&self->c, JOB(UPLOAD, copy)));		\
} while (0)

#define EXPECT_CALL(err, name, type, ...) \
	EXPECT_EQ(err, call(&self->c, DRM_IOCTL_HET_##name, &(struct type){ __VA_ARGS__ }))

HET_TEST(bad_handles)
{
	struct drm_het_point nowhere = { .queue = 99, .seqno = 1 };
	struct drm_het_job job = { .waits = ONE(nowhere) };

	EXPECT_UPLOAD(0, handle, self->b.handle);
	EXPECT_UPLOAD(ENOENT, handle, UINT32_MAX);
	EXPECT_EQ(ENOENT, submit(&self->c, job));
	EXPECT_EQ(ENOENT, submit_to(&self->c, 99, ONE(NOP)));
	EXPECT_EQ(-ENOENT, outcome(&self->c, nowhere));
	EXPECT_CALL(ENOENT, QUEUE_DESTROY, drm_het_queue_destroy, .queue = 0);
}

/* Calls the ioctl as a program does whose struct ends after @size bytes. */
static int call_with_size(struct client *c, unsigned long request, size_t size, void *args)
{
	return call(c, _IOC(_IOC_DIR(request), _IOC_TYPE(request), _IOC_NR(request), size), args);
}

HET_TEST(shorter_structs_get_their_own_fields_and_no_more)
{
	struct drm_het_wait wait = { .job = self->c.last, .energy_uj = 7 };
	struct drm_het_info info = { .power.busy_mw = 7 };

	EXPECT_EQ(0, call_with_size(&self->c, DRM_IOCTL_HET_INFO,
				    offsetof(struct drm_het_info, power), &info));
	EXPECT_EQ(self->c.info.epoch, info.epoch);
	EXPECT_EQ(7, info.power.busy_mw);
	EXPECT_EQ(0, call_with_size(&self->c, DRM_IOCTL_HET_WAIT,
				    offsetof(struct drm_het_wait, energy_uj), &wait));
	EXPECT_EQ(7, wait.energy_uj);
}

HET_TEST(unknown_flags)
{
	EXPECT_CALL(EINVAL, INFO, drm_het_info, .flags = 1);
	EXPECT_CALL(EINVAL, BO_CREATE, drm_het_bo_create, .size = PAGE, .flags = 2);
	EXPECT_CALL(EINVAL, QUEUE_CREATE, drm_het_queue_create, .flags = 1);
	EXPECT_CALL(EINVAL, SUBMIT, drm_het_submit, self->c.queue, 1, self->c.info.epoch, ONE(NOP));
	EXPECT_CALL(EINVAL, WAIT, drm_het_wait, .job = self->c.last, .flags = 1);
	EXPECT_EQ(EINVAL, submit(&self->c, (struct drm_het_job){ .flags = 4 }));
	EXPECT_EQ(EINVAL, submit(&self->c, (struct drm_het_job){ .op = DRM_HET_OP_BLIT + 1 }));
}

HET_TEST(padding)
{
	struct drm_het_point point = self->c.last;
	struct drm_het_job job = { .waits = ONE(point) };

	point.pad = 1;
	EXPECT_EQ(EINVAL, submit(&self->c, job));
	EXPECT_EQ(-EINVAL, outcome(&self->c, point));
	EXPECT_CALL(EINVAL, QUEUE_DESTROY, drm_het_queue_destroy, self->c.queue, 1);
	EXPECT_CALL(EINVAL, QUEUE_CREATE, drm_het_queue_create, .pad = 1);
	EXPECT_EQ(EINVAL, submit(&self->c, (struct drm_het_job){ .pad = 1 }));
	EXPECT_EQ(EINVAL, submit(&self->c, (struct drm_het_job){ .sync_file = 1 }));
}

HET_TEST(sizes_that_wrap)
{
	struct drm_het_alloc alloc = { 2, DRM_HET_TYPE_F32, 4, 1ULL << 31, 1ULL << 31 };

	EXPECT_CALL(E2BIG, BO_CREATE, drm_het_bo_create, .size = UINT64_MAX);
	EXPECT_EQ(EOVERFLOW, submit(&self->c, JOB(ALLOC, alloc)));
	EXPECT_UPLOAD(EOVERFLOW, offset, -8ULL);
	EXPECT_UPLOAD(EOVERFLOW, rect.cols, (1ULL << 62) + 1);
	EXPECT_UPLOAD(EOVERFLOW, rect.rows, (1ULL << 52) + 1);

	self->copy.rect.col = UINT64_MAX;
	EXPECT_EQ(ERANGE, run(&self->c, JOB(UPLOAD, self->copy)));
}

HET_TEST(sizes_out_of_bounds)
{
	EXPECT_CALL(EINVAL, BO_CREATE, drm_het_bo_create, .size = 0);
	EXPECT_CALL(E2BIG, BO_CREATE, drm_het_bo_create, .size = DRM_HET_MAX_BO_SIZE + 1);
	EXPECT_UPLOAD(ERANGE, offset, 1);
	EXPECT_UPLOAD(ERANGE, rect.rows, 2);
	EXPECT_UPLOAD(EINVAL, rect.rows, 0);
	EXPECT_UPLOAD(EINVAL, pitch, PAGE - 1);

	/* The driver checks the buffer's bounds by the element size, so the device must too. */
	self->copy.element_size = 1;
	EXPECT_EQ(EINVAL, run(&self->c, JOB(DOWNLOAD, self->copy)));
}

HET_TEST(arrays)
{
	struct { struct drm_het_job job; __u64 newer; } grown = {};
	struct drm_het_array jobs = ONE(grown);

	EXPECT_EQ(0, submit_to(&self->c, self->c.queue, jobs));
	grown.newer = 1;
	EXPECT_EQ(E2BIG, submit_to(&self->c, self->c.queue, jobs));
	jobs.stride = sizeof(grown.job) - 8;
	EXPECT_EQ(EINVAL, submit_to(&self->c, self->c.queue, jobs));

	EXPECT_EQ(EINVAL, submit_to(&self->c, self->c.queue, MANY(&grown.job, 0)));
	EXPECT_EQ(E2BIG, submit_to(&self->c, self->c.queue, MANY(&grown.job, UINT32_MAX)));
	EXPECT_EQ(EFAULT, submit_to(&self->c, self->c.queue, MANY((struct drm_het_job *)8, 1)));
	EXPECT_EQ(EINVAL, submit(&self->c, (struct drm_het_job){ .op = DRM_HET_OP_UPLOAD }));

	grown.job.waits = MANY(&self->c.last, DRM_HET_MAX_WAITS + 1);
	EXPECT_EQ(E2BIG, submit(&self->c, grown.job));
}

HET_TEST(arguments)
{
	struct drm_het_arg arg = { .kind = DRM_HET_ARG_POINTER };
	struct drm_het_launch launch = { "axpy", ONE(arg) };

	EXPECT_EQ(EINVAL, submit(&self->c, JOB(LAUNCH, launch)));
	arg = pointer_arg((void *)-16L, ROW, DRM_HET_ACCESS_READ);
	EXPECT_EQ(EOVERFLOW, submit(&self->c, JOB(LAUNCH, launch)));
	arg.value = 0xffff888000000000;
	EXPECT_EQ(EFAULT, submit(&self->c, JOB(LAUNCH, launch)));
	arg = (struct drm_het_arg){ DRM_HET_ARG_DATA, .value = UINT64_MAX, .element_size = 4 };
	EXPECT_EQ(ERANGE, submit(&self->c, JOB(LAUNCH, launch)));
	arg = (struct drm_het_arg){ DRM_HET_ARG_DATA + 1 };
	EXPECT_EQ(EINVAL, submit(&self->c, JOB(LAUNCH, launch)));
	arg.kind = DRM_HET_ARG_SCALAR;
	EXPECT_EQ(EINVAL, submit(&self->c, JOB(LAUNCH, launch)));

	launch.args.count = DRM_HET_MAX_ARGS + 1;
	EXPECT_EQ(E2BIG, submit(&self->c, JOB(LAUNCH, launch)));
	launch.args.count = 0;
	launch.data_size = DRM_HET_MAX_DATA + 1;
	EXPECT_EQ(E2BIG, submit(&self->c, JOB(LAUNCH, launch)));
	launch.data_size = 8;
	EXPECT_EQ(EFAULT, submit(&self->c, JOB(LAUNCH, launch)));
	launch.data_size = 0;
	memset(launch.kernel, 'a', sizeof(launch.kernel));
	EXPECT_EQ(ENAMETOOLONG, submit(&self->c, JOB(LAUNCH, launch)));
}

HET_TEST(programs)
{
	struct drm_het_load load = { 0, "k", .handle = self->b.handle, .size = PAGE + 1 };

	EXPECT_EQ(EINVAL, submit(&self->c, JOB(LOAD, load)));
	load.program = 1;
	EXPECT_EQ(ERANGE, submit(&self->c, JOB(LOAD, load)));
	load.size = DRM_HET_MAX_SOURCE + 1;
	EXPECT_EQ(E2BIG, submit(&self->c, JOB(LOAD, load)));
	load.size = 1;
	load.language = DRM_HET_LANGUAGE_CUDA;
	EXPECT_EQ(EOPNOTSUPP, submit(&self->c, JOB(LOAD, load)));
	memset(load.entry, 'a', sizeof(load.entry));
	EXPECT_EQ(ENAMETOOLONG, submit(&self->c, JOB(LOAD, load)));
}

HET_TEST(shapes_that_disagree)
{
	struct drm_het_arg args[] = { f32_arg(1), view_arg(1, 1, ROW), view_arg(2, 1, 8) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };

	ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, 8));
	EXPECT_EQ(EINVAL, run(&self->c, JOB(LAUNCH, axpy)));
	EXPECT_NE(NULL, strstr(self->c.result.text, "1024"));

	args[2].view.cols = ROW;
	EXPECT_EQ(ERANGE, run(&self->c, JOB(LAUNCH, axpy)));
}

HET_TEST(jobs_not_yet_submitted)
{
	struct drm_het_point next = { self->c.queue, 0, self->c.last.seqno + 1 };
	struct drm_het_job waits_for_itself = { .waits = ONE(next) };

	EXPECT_EQ(EINVAL, submit(&self->c, waits_for_itself));
	EXPECT_EQ(-EINVAL, outcome(&self->c, next));
}

HET_TEST(a_bad_job_spoils_its_batch)
{
	struct drm_het_free free = { 1 };
	struct drm_het_job jobs[] = { JOB(FREE, free), { .flags = 4 } };
	__u64 before = self->c.last.seqno;

	EXPECT_EQ(EINVAL, submit_to(&self->c, self->c.queue, MANY(jobs, 2)));
	EXPECT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	EXPECT_EQ(before + 1, self->c.last.seqno);
}

HET_TEST(too_many_queues)
{
	for (int i = 1; i < DRM_HET_MAX_QUEUES; i++)
		ASSERT_NE(0, new_queue(&self->c));
	EXPECT_CALL(ENOSPC, QUEUE_CREATE, drm_het_queue_create, 0);
}

HET_TEST(wrong_epoch)
{
	self->c.info.epoch++;
	EXPECT_EQ(ECONNRESET, submit(&self->c, NOP));
}

TEST_HARNESS_MAIN
