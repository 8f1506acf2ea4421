// SPDX-License-Identifier: MIT
/* A device that lies, hangs, dies or reaches too far gets nowhere. */
#include "kselftest_harness.h"

#include "het_mock.h"

#define HUGE	(2 * MIB)

MOCK_TEST(absurd_lengths_and_unknown_ids_end_no_job)
{
	const __u32 sizes[] = { 0, 8, 41, 48, 1U << 20, UINT32_MAX - 7 };
	struct het_msg_reply message = { { self->s.epoch, HET_MSG_REPLY } };

	ASSERT_EQ(0, submit(&self->c, NOP));
	message.id = TAKE(NOP);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		message.head.size = sizes[i];
		EXPECT_EQ(EINVAL, send_bytes(&self->s, &message, 44));
	}
	message.head.size = 24;
	EXPECT_EQ(0, send_bytes(&self->s, &message, 24));
	EXPECT_EQ(0, reply(&self->s, message.id + 1, 0, 0));
	EXPECT_EQ(0, reply(&self->s, message.id + HET_MAX_IN_FLIGHT, 0, 0));
	EXPECT_EQ(ARRAY_SIZE(sizes) + 3, counter(&self->c, "bad_messages"));

	/* Skipped without complaint: a kind from the future, and an epoch from the past. */
	message.head = (struct het_message){ self->s.epoch, 1000, 40 };
	EXPECT_EQ(0, send_bytes(&self->s, &message, 40));
	message.head = (struct het_message){ self->s.epoch - 1, HET_MSG_REPLY, 40 };
	EXPECT_EQ(0, send_bytes(&self->s, &message, 40));
	EXPECT_FALSE(has_ended(&self->c, self->c.last));

	EXPECT_EQ(0, reply(&self->s, message.id, 0, 0));
	EXPECT_EQ(0, reply(&self->s, message.id, EIO, 0));
	EXPECT_EQ(0, outcome(&self->c, self->c.last));
	EXPECT_EQ(ARRAY_SIZE(sizes) + 4, counter(&self->c, "bad_messages"));
}

MOCK_TEST(errno_time_and_text_are_made_safe)
{
	struct het_msg_reply message = { { self->s.epoch, HET_MSG_REPLY, sizeof(message) },
		.run_ns = UINT64_MAX, .error = 512 };

	EXPECT_STREQ("a?mock?", self->c.info.description);
	ASSERT_EQ(0, submit(&self->c, NOP));
	message.id = TAKE(NOP);
	memset(message.text, '\033', sizeof(message.text));
	ASSERT_EQ(0, send_bytes(&self->s, &message, sizeof(message)));

	EXPECT_EQ(EPROTO, outcome(&self->c, self->c.last));
	EXPECT_LT(self->c.result.run_ns, SLOW_TEST_S * 1000000000ULL);
	EXPECT_EQ(sizeof(message.text) - 1, strspn(self->c.result.text, "?"));
}

MOCK_TEST(replies_out_of_order_end_jobs_in_order)
{
	struct drm_het_job nops[2] = {};
	__u64 first, second;

	ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(nops, 2)));
	first = TAKE(NOP);
	second = TAKE(NOP);
	ASSERT_EQ(0, reply(&self->s, second, EIO, 0));
	EXPECT_FALSE(has_ended(&self->c, self->c.last));
	ASSERT_EQ(0, reply(&self->s, first, 0, 0));
	EXPECT_EQ(EIO, outcome(&self->c, self->c.last));
}

MOCK_TEST(the_rest_of_a_huge_page_is_out_of_reach)
{
	char *raw = anonymous(2 * HUGE, MAP_PRIVATE), *huge = raw + HUGE - (uintptr_t)raw % HUGE;
	struct drm_het_copy copy = pointer_copy(1, huge + 10000, 100);
	struct het_control_copy rows = { 0, 0, HET_ACCESS_WRITE, 0, 4, 2, 400, (uintptr_t)raw, 4 };
	char data[PAGE];
	__u64 id;

	madvise(huge, HUGE, MADV_HUGEPAGE);
	memset(huge, 'h', HUGE);
	memset(data, 'd', sizeof(data));
	ASSERT_EQ(0, submit(&self->c, JOB(DOWNLOAD, copy)));
	id = TAKE(DOWNLOAD);
	rows.id = id;

	EXPECT_EQ(ERANGE, copy_window(&self->s, id, HET_ACCESS_WRITE, 0, data, 401));
	EXPECT_EQ(ERANGE, copy_window(&self->s, id, HET_ACCESS_WRITE, 400, data, 1));
	EXPECT_EQ(ERANGE, copy_window(&self->s, id, HET_ACCESS_WRITE, -8ULL, data, 16));
	EXPECT_EQ(EACCES, copy_window(&self->s, id, HET_ACCESS_READ, 0, data, 4));
	EXPECT_EQ(EFAULT, copy_window(&self->s, id, HET_ACCESS_WRITE, 0, NULL, 4));
	EXPECT_EQ(ERANGE, ioctl(self->s.fd, HET_CONTROL_COPY, &rows) ? errno : 0);
	rows.rows = 3;
	rows.pitch = 1ULL << 63;
	EXPECT_EQ(ERANGE, ioctl(self->s.fd, HET_CONTROL_COPY, &rows) ? errno : 0);

	EXPECT_EQ(0, copy_window(&self->s, id, HET_ACCESS_WRITE, 0, data, 400));
	ASSERT_EQ(0, reply(&self->s, id, 0, 0));
	EXPECT_EQ(ENOENT, copy_window(&self->s, id, HET_ACCESS_WRITE, 0, raw, 400));
	for (size_t i = 0; i < HUGE; i++)
		ASSERT_EQ(i >= 10000 && i < 10400 ? 'd' : 'h', huge[i]);
}

MOCK_TEST(a_hung_job_times_out_and_fails_alone)
{
	struct drm_het_point hung;
	struct client other;
	__u64 id, next;

	self->c.queue = queue_with(&self->c, DRM_HET_PRIORITY_NORMAL, 100);
	ASSERT_EQ(0, client_open(&other, self->s.minor));
	ASSERT_EQ(0, submit(&other, NOP));
	next = TAKE(NOP);
	ASSERT_EQ(0, submit(&self->c, NOP));
	hung = self->c.last;
	id = TAKE(NOP);

	AWAIT(has_command(&self->s));
	EXPECT_EQ(id, TAKE(CANCEL));
	/* The client's short limit doesn't hurry the device. */
	usleep(400000);
	ASSERT_EQ(0, reply(&self->s, id, ECANCELED, 0));
	EXPECT_EQ(ETIMEDOUT, outcome(&self->c, hung));

	ASSERT_EQ(0, reply(&self->s, next, 0, 0));
	EXPECT_EQ(0, outcome(&other, other.last));
	EXPECT_EQ(1, counter(&self->c, "jobs_timed_out"));
	EXPECT_EQ(0, counter(&self->c, "resets"));
}

MOCK_TEST(a_silent_device_is_reset_and_never_sees_a_command_twice)
{
	struct drm_het_point hung, behind;

	ASSERT_EQ(0, submit(&self->c, NOP));
	hung = self->c.last;
	ASSERT_EQ(0, submit(&self->c, NOP));
	behind = self->c.last;
	ASSERT_EQ(0, write_sysfs(&self->c, "timeout_ms", "100"));
	EXPECT_EQ(ETIMEDOUT, outcome(&self->c, hung));
	EXPECT_EQ(ECONNRESET, outcome(&self->c, behind));
	EXPECT_EQ(1, counter(&self->c, "resets"));
	EXPECT_EQ(ECONNRESET, reply(&self->s, 1, 0, 0));
	EXPECT_EQ(ECONNRESET, submit(&self->c, NOP));

	ASSERT_EQ(0, server_attach(&self->s, 0));
	EXPECT_EQ(self->c.minor, self->s.minor);
	EXPECT_FALSE(has_command(&self->s));
	ASSERT_EQ(0, await_device(&self->c));
	EXPECT_EQ(-EOPNOTSUPP, upload(&self->c, 1, &hung, 1));
	ASSERT_EQ(0, submit(&self->c, NOP));
	ASSERT_EQ(0, reply(&self->s, TAKE(NOP), 0, 0));
	EXPECT_EQ(0, outcome(&self->c, self->c.last));
}

/* A copy is under way in another process as the reset comes. */
MOCK_TEST(no_write_lands_after_the_job_has_failed)
{
	const size_t size = 8 * MIB;
	char *data = anonymous(size, MAP_PRIVATE), *ones = anonymous(size, MAP_SHARED);
	struct drm_het_copy copy = pointer_copy(1, data, size / 4);
	int status;
	__u64 id;

	memset(ones, 1, size);
	ASSERT_EQ(0, submit(&self->c, JOB(DOWNLOAD, copy)));
	id = TAKE(DOWNLOAD);
	if (!fork()) {
		while (!copy_window(&self->s, id, HET_ACCESS_WRITE, 0, ones, size))
			cpu_relax();
		_exit(errno == ECANCELED || errno == ECONNRESET);
	}
	AWAIT(data[0]);

	ASSERT_EQ(0, write_sysfs(&self->c, "reset", "1"));
	ASSERT_EQ(ECONNRESET, outcome(&self->c, self->c.last));
	memset(data, 0, size);
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(W_EXITCODE(1, 0), status);
	EXPECT_EQ(NULL, memchr(data, 1, size));
}

MOCK_TEST(closing_cancels_the_jobs_and_then_frees_the_context)
{
	__u64 id;

	ASSERT_EQ(0, submit(&self->c, NOP));
	id = TAKE(NOP);
	close(self->c.fd);
	EXPECT_EQ(id, TAKE(CANCEL));
	TAKE(CLOSE);
}

MOCK_TEST(removal_with_files_open)
{
	struct buffer b;
	struct drm_het_copy copy;
	int status;

	ASSERT_EQ(0, buffer_create(&self->c, &b, PAGE, 0));
	copy = row_copy(1, &b, ROW);
	b.data[0] = 3;
	ASSERT_EQ(0, submit(&self->c, JOB(UPLOAD, copy)));
	if (!fork())
		_exit(abs(outcome(&self->c, self->c.last)));

	ASSERT_EQ(0, server_remove());
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(W_EXITCODE(ENODEV, 0), status);
	EXPECT_EQ(ENODEV, submit(&self->c, NOP));
	EXPECT_EQ(ENODEV, reply(&self->s, 1, 0, 0));
	EXPECT_EQ(3, b.data[0]);
	EXPECT_EQ(ENOENT, server_remove());
}

MOCK_TEST(one_privileged_server_a_node)
{
	struct het_control_remove remove = { MOCK_NAME };
	struct server second;
	int status;

	EXPECT_EQ(EBUSY, server_attach(&second, 0));
	EXPECT_EQ(ENOTCONN, reply(&second, 1, 0, 0));
	if (!fork()) {
		setuid(1000);
		_exit(ioctl(second.fd, HET_CONTROL_REMOVE, &remove) && errno == EPERM &&
		      open("/dev/" HET_CONTROL_NAME, O_RDWR) < 0);
	}
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(W_EXITCODE(1, 0), status);
}

TEST_HARNESS_MAIN
