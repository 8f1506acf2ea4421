// SPDX-License-Identifier: MIT
/* Jobs do what they say, in order, and each context keeps to itself. */
#include "het_test.h"

HET_TEST(info_describes_the_device)
{
	static const __u8 zero[sizeof(self->c.info.uuid)];

	EXPECT_GE(self->c.info.epoch, 1);
	EXPECT_GE(self->c.info.units, 1);
	/* Zero stands for this machine's own cores. */
	EXPECT_EQ(variant->local, !memcmp(self->c.info.uuid, zero, sizeof(zero)));
	EXPECT_NE(NULL, strstr(self->c.info.description, "het-devd"));
}

HET_TEST(a_batch_uploads_computes_and_downloads)
{
	struct drm_het_alloc alloc = { 2, DRM_HET_TYPE_F32, sizeof(float), 1, ROW };
	struct drm_het_arg args[] = { f32_arg(2), view_arg(1, 1, ROW), view_arg(2, 1, ROW) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };
	struct drm_het_copy y = row_copy(2, &self->b, ROW);
	struct drm_het_job jobs[] = { JOB(ALLOC, alloc), JOB(UPLOAD, self->copy), JOB(UPLOAD, y),
		JOB(LAUNCH, axpy), JOB(DOWNLOAD, y) };

	for (size_t i = 0; i < ROW; i++)
		self->b.data[i] = i;
	ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(jobs, ARRAY_SIZE(jobs))));
	ASSERT_EQ(0, outcome(&self->c, self->c.last));
	EXPECT_GT(self->c.result.run_ns, 0);
	for (size_t i = 0; i < ROW; i++)
		ASSERT_EQ(3.0f * i, self->b.data[i]);
}

HET_TEST(a_rectangle_touches_only_its_elements)
{
	const float expected[] = { 0, 0, 0, 0,  0, 2, 3, 0,  0, 7, 8, 0 };
	struct drm_het_copy part = { 2, { 1, 1, 2, 2 }, self->b.handle, 4, 2 * 4, 5 * 4 };
	struct drm_het_copy whole = { 2, { 0, 0, 3, 4 }, self->b.handle, 4, 0, 4 * 4 };

	for (size_t i = 0; i < ROW; i++)
		self->b.data[i] = i;
	ASSERT_EQ(0, alloc_f32(&self->c, 2, 3, 4));
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, part)));
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, whole)));
	EXPECT_EQ(0, memcmp(self->b.data, expected, sizeof(expected)));
	EXPECT_EQ(12, self->b.data[12]);
}

HET_TEST(a_wait_orders_two_queues)
{
	struct drm_het_arg args[] = { f32_arg(1), view_arg(1, 1, ROW), view_arg(2, 1, ROW) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };
	struct drm_het_copy y = row_copy(2, &self->b, ROW);
	struct drm_het_job sums[200], download = JOB(DOWNLOAD, y);

	self->b.data[0] = 1;
	ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, ROW));
	ASSERT_EQ(0, submit(&self->c, JOB(UPLOAD, self->copy)));
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		sums[i] = JOB(LAUNCH, axpy);
	ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(sums, ARRAY_SIZE(sums))));

	download.waits = ONE(self->c.last);
	ASSERT_EQ(0, submit_to(&self->c, new_queue(&self->c), ONE(download)));
	ASSERT_EQ(0, outcome(&self->c, self->c.last));
	EXPECT_EQ(200, self->b.data[0]);
}

HET_TEST(a_failure_cancels_only_what_waits_for_it)
{
	struct drm_het_launch launch = { "nonesuch" };
	struct drm_het_job dependent = NOP;

	ASSERT_GT(run(&self->c, JOB(LAUNCH, launch)), 0);
	EXPECT_NE(NULL, strstr(self->c.result.text, "nonesuch"));

	dependent.waits = ONE(self->c.last);
	EXPECT_EQ(ECANCELED, run(&self->c, dependent));
	EXPECT_EQ(0, run(&self->c, NOP));
}

HET_TEST(destroying_a_queue_cancels_what_waits_for_it)
{
	struct drm_het_queue_destroy destroy = { self->c.queue };
	struct drm_het_job dependent = NOP;

	ASSERT_EQ(0, keep_busy(&self->c));
	dependent.waits = ONE(self->c.last);
	ASSERT_EQ(0, submit_to(&self->c, new_queue(&self->c), ONE(dependent)));
	ASSERT_EQ(0, call(&self->c, DRM_IOCTL_HET_QUEUE_DESTROY, &destroy));
	EXPECT_EQ(ECANCELED, outcome(&self->c, self->c.last));
	EXPECT_EQ(ENOENT, submit(&self->c, NOP));
}

HET_TEST(a_busy_queue_refuses_more_and_holds_up_no_other)
{
	struct drm_het_job nops[DRM_HET_QUEUE_DEPTH] = {};
	struct drm_het_wait look = {};

	ASSERT_EQ(0, keep_busy(&self->c));
	look.job = self->c.last;
	EXPECT_EQ(EBUSY, submit_to(&self->c, self->c.queue, MANY(nops, ARRAY_SIZE(nops))));

	self->c.queue = new_queue(&self->c);
	EXPECT_EQ(0, run(&self->c, NOP));
	EXPECT_EQ(ETIME, call(&self->c, DRM_IOCTL_HET_WAIT, &look));
}

HET_TEST(a_cancelled_job_ends_in_its_turn_and_alone)
{
	struct drm_het_point first, last;

	ASSERT_EQ(0, keep_busy(&self->c));
	last = self->c.last;
	first = last;
	first.seqno -= DRM_HET_QUEUE_DEPTH - 1;
	ASSERT_EQ(0, cancel(&self->c, last));
	EXPECT_FALSE(has_ended(&self->c, last));

	for (struct drm_het_point job = last; job.seqno > first.seqno; job.seqno--)
		ASSERT_EQ(0, cancel(&self->c, job));
	EXPECT_EQ(ECANCELED, outcome(&self->c, last));
	EXPECT_EQ(0, outcome(&self->c, first));
	EXPECT_EQ(0, cancel(&self->c, first));
	EXPECT_EQ(0, outcome(&self->c, first));
}

HET_TEST(a_high_priority_launch_passes_a_backlog)
{
	struct drm_het_arg args[] = { f32_arg(1), view_arg(1, 1, ROW), view_arg(2, 1, ROW) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };
	long long preemptions = counter(&self->c, "preemptions");
	struct drm_het_point third;
	struct client other;

	ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, ROW));
	ASSERT_EQ(0, client_open(&other, self->c.minor));
	ASSERT_EQ(0, keep_busy(&other));
	third = other.last;
	third.seqno -= DRM_HET_QUEUE_DEPTH - 3;

	self->c.queue = queue_with(&self->c, DRM_HET_PRIORITY_HIGH, 0);
	ASSERT_EQ(0, run(&self->c, JOB(LAUNCH, axpy)));
	EXPECT_GT(counter(&self->c, "preemptions"), preemptions);
	EXPECT_FALSE(has_ended(&other, other.last));
	EXPECT_EQ(0, outcome(&other, third));
}

HET_TEST(a_batch_takes_few_interrupts)
{
	struct drm_het_job nops[DRM_HET_QUEUE_DEPTH] = {};
	long long interrupts = counter(&self->c, "interrupts");
	long long completed = counter(&self->c, "jobs_completed");

	ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(nops, ARRAY_SIZE(nops))));
	ASSERT_EQ(0, outcome(&self->c, self->c.last));
	EXPECT_GE(counter(&self->c, "jobs_completed") - completed, ARRAY_SIZE(nops));
	interrupts = counter(&self->c, "interrupts") - interrupts;
	EXPECT_EQ(variant->local, !interrupts);
	EXPECT_LT(interrupts, ARRAY_SIZE(nops) / 2);
}

HET_TEST(a_queue_forgets_old_jobs)
{
	struct drm_het_job nops[DRM_HET_QUEUE_DEPTH] = {}, dependent = NOP;
	struct drm_het_point old = self->c.last;

	ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(nops, ARRAY_SIZE(nops))));
	ASSERT_EQ(0, outcome(&self->c, self->c.last));
	EXPECT_EQ(-ESTALE, outcome(&self->c, old));
	dependent.waits = ONE(old);
	EXPECT_EQ(0, run(&self->c, dependent));
}

HET_TEST(a_job_keeps_its_buffer)
{
	struct drm_het_job uploads[64];
	struct buffer back;

	self->b.data[5] = 42;
	for (size_t i = 0; i < ARRAY_SIZE(uploads); i++)
		uploads[i] = JOB(UPLOAD, self->copy);
	ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(uploads, ARRAY_SIZE(uploads))));
	ASSERT_EQ(0, buffer_destroy(&self->c, &self->b));

	ASSERT_EQ(0, buffer_create(&self->c, &back, PAGE, 0));
	self->copy.handle = back.handle;
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, self->copy)));
	EXPECT_EQ(42, back.data[5]);
}

HET_TEST(contexts_share_no_names)
{
	struct client other;
	struct buffer b;

	self->b.data[0] = 7;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	ASSERT_EQ(0, client_open(&other, self->c.minor));
	EXPECT_EQ(ENOENT, submit(&other, JOB(DOWNLOAD, self->copy)));

	ASSERT_EQ(0, buffer_create(&other, &b, PAGE, 0));
	self->copy.handle = b.handle;
	EXPECT_EQ(ENOENT, run(&other, JOB(DOWNLOAD, self->copy)));
	ASSERT_EQ(0, alloc_f32(&other, 1, 1, ROW));
	ASSERT_EQ(0, run(&other, JOB(DOWNLOAD, self->copy)));
	EXPECT_EQ(0, b.data[0]);
}

HET_TEST(closing_with_work_in_flight_frees_the_devices_memory)
{
	const __u64 most = self->c.info.memory_bytes / sizeof(float) / 3 * 2;
	struct client other;
	int err;

	ASSERT_EQ(0, client_open(&other, self->c.minor));
	ASSERT_EQ(0, alloc_f32(&other, 1, 1, most));
	ASSERT_EQ(0, keep_busy(&other));
	EXPECT_EQ(ENOMEM, alloc_f32(&self->c, 2, 1, most));

	close(other.fd);
	while ((err = alloc_f32(&self->c, 2, 1, most)) == ENOMEM)
		usleep(10000);
	EXPECT_EQ(0, err);
}

TEST_HARNESS_MAIN
