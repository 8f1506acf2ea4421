// SPDX-License-Identifier: MIT
/* On PCI, needs someone on the host who kills het-devd when asked on standard output. */
#include "het_test.h"

#define SIZE	(16 * MIB)

/* The file, its queue and its buffer go on. The memories are gone, and no old command runs. */
static void expect_a_fresh_start(struct __test_metadata *_metadata, FIXTURE_DATA(het) * self)
{
	__u64 epoch = self->c.info.epoch;

	EXPECT_EQ(ECONNRESET, outcome(&self->c, self->c.last));
	EXPECT_NE(NULL, strstr(self->c.result.text, "memory"));
	EXPECT_EQ(ECONNRESET, submit(&self->c, NOP));

	ASSERT_EQ(0, await_device(&self->c));
	EXPECT_EQ(epoch + 1, self->c.info.epoch);
	EXPECT_EQ(ENOENT, run(&self->c, JOB(UPLOAD, self->copy)));
	ASSERT_EQ(0, alloc_f32(&self->c, 1, 1, ROW));
	self->b.data[9] = 5;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	self->b.data[9] = 0;
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, self->copy)));
	EXPECT_EQ(5, self->b.data[9]);
}

HET_TEST(a_server_killed_mid_copy_fails_its_jobs_and_comes_back)
{
	float *data = anonymous(SIZE, MAP_PRIVATE);
	struct drm_het_copy copy = pointer_copy(2, data, SIZE / 4);
	int err;

	ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, SIZE / 4));
	for (int i = 0; i < 200; i++)
		ASSERT_EQ(0, submit(&self->c, JOB(DOWNLOAD, copy)));
	if (variant->local)
		kill(local_devd(), SIGKILL);
	else
		ksft_print_msg("kill het-devd now\n");
	fflush(stdout);

	/* Keeps the queue full, and has to wait for whichever piece is lent. */
	while ((err = submit(&self->c, JOB(DOWNLOAD, copy))) != ECONNRESET) {
		ASSERT_TRUE(!err || err == EBUSY);
		if (err)
			ASSERT_EQ(0, madvise(data, SIZE, MADV_DONTNEED));
	}
	expect_a_fresh_start(_metadata, self);
	EXPECT_EQ(0, munmap(data, SIZE));
}

HET_TEST(a_reset_fails_the_jobs_and_the_device_comes_back)
{
	long long resets = counter(&self->c, "resets");

	ASSERT_EQ(0, keep_busy(&self->c));
	ASSERT_EQ(0, write_sysfs(&self->c, "reset", "1"));
	expect_a_fresh_start(_metadata, self);
	EXPECT_EQ(resets + 1, counter(&self->c, "resets"));
}

TEST_HARNESS_MAIN
