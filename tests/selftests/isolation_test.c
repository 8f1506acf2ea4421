// SPDX-License-Identifier: MIT
/* One client's long, stuck or greedy work leaves the others theirs. */
#include "het_test.h"
#include "het_fuse.h"
#include "het_mock.h"

#define OTHER_USER	1000

/* A context that was made before still has memory 1, and the device has never been reset. */
static void expect_undisturbed(struct __test_metadata *_metadata, FIXTURE_DATA(het) * self)
{
	struct drm_het_info info = {};

	EXPECT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	ASSERT_EQ(0, call(&self->c, DRM_IOCTL_HET_INFO, &info));
	EXPECT_EQ(self->c.info.epoch, info.epoch);
}

/* Makes memory `memory` the identity matrix. */
static int alloc_identity(struct client *c, __u64 memory, __u64 n)
{
	struct drm_het_job jobs[DRM_HET_QUEUE_DEPTH];
	struct drm_het_copy ones[ARRAY_SIZE(jobs)];
	struct buffer one;
	int err = alloc_f32(c, memory, n, n) ?: buffer_create(c, &one, PAGE, 0);

	for (__u64 row = 0; !err && row < n; row++) {
		size_t i = row % ARRAY_SIZE(jobs);

		one.data[0] = 1;
		ones[i] = row_copy(memory, &one, 1);
		ones[i].rect = (struct drm_het_rect){ row, row, 1, 1 };
		jobs[i] = JOB(UPLOAD, ones[i]);
		if (i + 1 == ARRAY_SIZE(jobs) || row + 1 == n)
			err = submit_to(c, c->queue, MANY(jobs, i + 1)) ?: outcome(c, c->last);
	}
	return err;
}

HET_TEST(a_long_builtin_finishes_or_is_cancelled_without_a_reset)
{
	/* The local device computes under emulation, where each takes longer than the limits. */
	const __u64 n = variant->local ? 768 : 6144, rows = variant->local ? 1 << 15 : 1 << 18;
	struct drm_het_arg square = view_arg(2, n, n), update[] = { square, view_arg(3, n, n) };
	struct drm_het_arg sum[] = { view_arg(4, rows, ROW), view_arg(1, 1, 1) };
	struct drm_het_launch launches[] = { { "potrf", ONE(square) }, { "syrk", MANY(update, 2) },
		{ "reduce", MANY(sum, 2) } };
	struct client slow;

	ASSERT_EQ(0, client_open(&slow, self->c.minor));
	ASSERT_EQ(0, alloc_identity(&slow, 2, n));
	ASSERT_EQ(0, alloc_f32(&slow, 1, 1, 1) ?: alloc_f32(&slow, 3, n, n));
	ASSERT_EQ(0, alloc_f32(&slow, 4, rows, ROW));
	ASSERT_EQ(0, write_sysfs(&slow, "timeout_ms", "500"));
	slow.queue = queue_with(&slow, DRM_HET_PRIORITY_NORMAL, 500);
	for (size_t i = 0; i < ARRAY_SIZE(launches); i++) {
		EXPECT_EQ(0, run(&slow, JOB(LAUNCH, launches[i])));
		EXPECT_EQ(0, submit(&slow, JOB(LAUNCH, launches[i])));
		usleep(20000);
		EXPECT_EQ(0, cancel(&slow, slow.last));
		outcome(&slow, slow.last);
		EXPECT_TRUE(!slow.result.error || slow.result.error == ECANCELED);
	}
	ASSERT_EQ(0, write_sysfs(&slow, "timeout_ms", "60000"));
	expect_undisturbed(_metadata, self);
}

HET_TEST(a_page_that_never_arrives_fails_only_its_job)
{
	struct stalled_file file = {};
	struct drm_het_copy copy;
	struct client stuck;
	char byte;

	ASSERT_EQ(0, stalled_file_open(&file));
	copy = pointer_copy(1, file.data, ROW);
	ASSERT_EQ(0, client_open(&stuck, self->c.minor));
	ASSERT_EQ(0, alloc_f32(&stuck, 1, 1, ROW));
	ASSERT_EQ(0, submit(&stuck, JOB(UPLOAD, copy)));
	ASSERT_EQ(1, read(file.reads, &byte, 1));

	expect_undisturbed(_metadata, self);
	ASSERT_EQ(0, cancel(&stuck, stuck.last));
	EXPECT_EQ(ECANCELED, outcome(&stuck, stuck.last));
	EXPECT_EQ(0, run(&stuck, NOP));
	expect_undisturbed(_metadata, self);

	/* Nor does the device wait for the page before it comes back. */
	ASSERT_EQ(0, submit(&stuck, JOB(UPLOAD, copy)));
	ASSERT_EQ(0, write_sysfs(&stuck, "reset", "1"));
	EXPECT_EQ(ECONNRESET, outcome(&stuck, stuck.last));
	EXPECT_EQ(0, await_device(&stuck));
	stalled_file_close(&file);
}

HET_TEST(copies_do_not_keep_buffers_from_being_unmapped)
{
	struct drm_het_job uploads[DRM_HET_QUEUE_DEPTH];
	struct drm_het_copy copies[2];
	struct client copiers[2];
	struct buffer b;

	if (variant->local || !is_addressed(&self->c, "iommu"))
		SKIP(return, "no IOMMU is to be invalidated");
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, client_open(&copiers[i], self->c.minor));
		ASSERT_EQ(0, buffer_create(&copiers[i], &b, 128 * MIB, 0));
		ASSERT_EQ(0, alloc_f32(&copiers[i], 1, 1, 32 * MIB));
		copies[i] = row_copy(1, &b, 32 * MIB);
		ASSERT_EQ(0, run(&copiers[i], JOB(UPLOAD, copies[i])));
	}
	for (int i = 0; i < 2; i++) {
		for (size_t job = 0; job < ARRAY_SIZE(uploads); job++)
			uploads[job] = JOB(UPLOAD, copies[i]);
		ASSERT_EQ(0, submit_to(&copiers[i], copiers[i].queue,
				       MANY(uploads, ARRAY_SIZE(uploads))));
	}
	for (int round = 0; round < 8; round++)
		ASSERT_EQ(0, buffer_create(&self->c, &b, PAGE, 0) ?: buffer_destroy(&self->c, &b));
	for (int i = 0; i < 2; i++)
		EXPECT_FALSE(has_ended(&copiers[i], copiers[i].last));
}

HET_TEST(resets_do_not_wait_for_a_kernel_that_cannot_be_stopped)
{
	const __u64 most = self->c.info.memory_bytes / sizeof(float) / 3 * 2;
	struct drm_het_free ballast = { 2 };
	bool outlasted = false;

	/* A result of 16 by 16 is one slice. The filter grows until that lasts long enough. */
	for (__u64 side = variant->local ? 256 : 2048; !outlasted && side <= 8192; side *= 2) {
		struct drm_het_arg args[] = { view_arg(2, side + 15, side + 15),
			view_arg(2, side, side), view_arg(3, 16, 16) };
		struct drm_het_launch conv2d = { "conv2d", MANY(args, 3) };

		ASSERT_EQ(0, alloc_f32(&self->c, 2, most / (side + 15), side + 15));
		ASSERT_EQ(0, alloc_f32(&self->c, 3, 16, 16));
		ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, conv2d)));
		usleep(50000);
		for (int round = 0; round < 2; round++)
			ASSERT_EQ(0, write_sysfs(&self->c, "reset", "1") ?: await_device(&self->c));

		/* The first epoch keeps its memories until that kernel ends. */
		while (alloc_f32(&self->c, 2, 1, most) == ENOMEM) {
			outlasted = true;
			usleep(20000);
		}
		ASSERT_EQ(0, run(&self->c, JOB(FREE, ballast)));
	}
	EXPECT_TRUE(outlasted);
}

HET_TEST(one_user_cannot_take_all_of_the_devices_memory)
{
	const __u64 eighth = self->c.info.memory_bytes / sizeof(float) / 8;
	struct client greedy[8];
	int taken = 0, err;

	do {
		ASSERT_EQ(0, client_open_as(&greedy[taken], self->c.minor, OTHER_USER));
		err = alloc_f32(&greedy[taken], 1, 1, eighth);
	} while (!err && ++taken < 8);
	ASSERT_EQ(ENOMEM, err);
	EXPECT_NE(NULL, strstr(greedy[taken].result.text, "the user has"));
	EXPECT_EQ(0, alloc_f32(&self->c, 2, 1, 2 * eighth));
}

MOCK_TEST(one_user_cannot_take_all_contexts_or_places_in_flight)
{
	struct client greedy;

	for (int i = 0; i < DRM_HET_MAX_USER_CONTEXTS; i++) {
		ASSERT_EQ(0, client_open_as(&greedy, self->s.minor, OTHER_USER));
		ASSERT_EQ(0, submit(&greedy, NOP));
	}
	EXPECT_EQ(ENOSPC, client_open_as(&greedy, self->s.minor, OTHER_USER));
	while (has_command(&self->s))
		next_command(&self->s);

	ASSERT_EQ(0, client_open(&self->c, self->s.minor));
	ASSERT_EQ(0, submit(&self->c, NOP));
	ASSERT_EQ(0, reply(&self->s, TAKE(NOP), 0, 0));
	EXPECT_EQ(0, outcome(&self->c, self->c.last));
}

MOCK_TEST(a_cancel_leaves_a_long_chain_of_dependants_to_a_worker)
{
	struct drm_het_point first = {}, before;
	struct drm_het_job link = NOP;
	__u32 queues[DRM_HET_MAX_QUEUES - 1];
	char task[32];
	__u64 id;

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++)
		queues[i] = new_queue(&self->c);
	ASSERT_EQ(0, submit(&self->c, NOP));
	id = TAKE(NOP);
	link.waits = ONE(before);
	for (int i = 1; i < DRM_HET_MAX_PENDING; i++) {
		before = self->c.last;
		ASSERT_EQ(0, submit_to(&self->c, queues[i % ARRAY_SIZE(queues)], ONE(link)));
		first = i == 1 ? self->c.last : first;
	}

	ASSERT_EQ(0, write_file(TRACING "trace", "\n"));
	ASSERT_EQ(0, write_file(TRACING "events/het/het_job_done/enable", "1"));
	EXPECT_EQ(0, cancel(&self->c, first));
	EXPECT_EQ(ECANCELED, outcome(&self->c, self->c.last));
	ASSERT_EQ(0, write_file(TRACING "events/enable", "0"));
	snprintf(task, sizeof(task), "-%d ", getpid());
	EXPECT_GT(traced(task, NULL), 0);
	EXPECT_LT(traced(task, NULL), 64);
	ASSERT_EQ(0, write_file(TRACING "trace", "\n"));
	EXPECT_EQ(0, reply(&self->s, id, 0, 0));
}

TEST_HARNESS_MAIN
