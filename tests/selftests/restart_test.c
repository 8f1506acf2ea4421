// SPDX-License-Identifier: MIT
/* Needs someone on the host who kills and restarts het-devd when asked on standard output. */
#include "het_test.h"

HET_TEST(a_killed_device_fails_its_jobs_and_comes_back)
{
	__u64 epoch = self->c.info.epoch;

	ASSERT_EQ(0, keep_busy(&self->c));
	ksft_print_msg("kill het-devd now\n");
	fflush(stdout);

	EXPECT_EQ(ECONNRESET, outcome(&self->c, self->c.last));
	EXPECT_NE(NULL, strstr(self->c.result.text, "restarted"));
	EXPECT_EQ(ECONNRESET, submit(&self->c, NOP));

	/* The file, its queue and its buffer go on. The memories are gone. */
	ASSERT_EQ(0, call(&self->c, DRM_IOCTL_HET_INFO, &self->c.info));
	EXPECT_EQ(epoch + 1, self->c.info.epoch);
	EXPECT_EQ(ENOENT, run(&self->c, JOB(UPLOAD, self->copy)));
	ASSERT_EQ(0, alloc_f32(&self->c, 1, 1, ROW));
	self->b.data[9] = 5;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	self->b.data[9] = 0;
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, self->copy)));
	EXPECT_EQ(5, self->b.data[9]);
}

TEST_HARNESS_MAIN
