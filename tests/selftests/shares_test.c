// SPDX-License-Identifier: MIT
/* Priorities, weights and limits, on a device whose time is counted and not measured. */
#include "kselftest_harness.h"

#include "het_mock.h"

#define SLICE_NS	2000000

static const struct drm_het_launch launch = { "any" };

static int set_share(struct client *c, pid_t pid, int priority, __u32 weight)
{
	return call(c, DRM_IOCTL_HET_SET_SHARE,
		    &(struct drm_het_set_share){ 0, pid, priority, weight });
}

MOCK_TEST(a_higher_priority_holds_a_lower_one_until_it_is_done)
{
	struct client other;
	__u64 low, high;

	ASSERT_EQ(0, client_open(&other, self->s.minor));
	other.queue = queue_with(&other, DRM_HET_PRIORITY_HIGH, 0);
	ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, launch)));
	low = TAKE(LAUNCH);
	ASSERT_EQ(0, submit(&other, JOB(LAUNCH, launch)));
	TAKE(HOLD);
	high = TAKE(LAUNCH);
	EXPECT_EQ(1, counter(&other, "preemptions"));

	ASSERT_EQ(0, reply(&self->s, high, 0, 0));
	TAKE(RESUME);
	ASSERT_EQ(0, reply(&self->s, low, 0, 0));
	EXPECT_EQ(0, outcome(&self->c, self->c.last));
}

MOCK_TEST(a_lower_priority_gets_a_slice_now_and_then)
{
	__u64 low, high, run_ns = 0;

	ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, launch)));
	low = TAKE(LAUNCH);
	self->c.queue = queue_with(&self->c, DRM_HET_PRIORITY_HIGH, 0);
	ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, launch)));
	TAKE(HOLD);
	high = TAKE(LAUNCH);

	AWAIT(progress(&self->s, high, ++run_ns) || has_command(&self->s));
	TAKE(RESUME);
	ASSERT_EQ(0, progress(&self->s, high, ++run_ns));
	ASSERT_EQ(0, progress(&self->s, low, 1));
	TAKE(HOLD);
}

MOCK_TEST(a_hung_launch_holds_up_no_other_for_long)
{
	struct client other;
	__u64 id;

	ASSERT_EQ(0, client_open(&other, self->s.minor));
	ASSERT_EQ(0, submit(&other, JOB(LAUNCH, launch)));
	id = TAKE(LAUNCH);
	/* Far ahead of the hung one, which will never catch up. */
	usleep(100000);
	ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, launch)));
	TAKE(LAUNCH);
	ASSERT_EQ(0, reply(&self->s, id, 0, 100000000));

	ASSERT_EQ(0, submit(&other, JOB(LAUNCH, launch)));
	AWAIT(has_command(&self->s));
	ASSERT_EQ(0, reply(&self->s, TAKE(LAUNCH), 0, 0));
	EXPECT_EQ(0, outcome(&other, other.last));
	EXPECT_EQ(0, counter(&other, "jobs_timed_out"));
}

/* Gives the launches slices in turn, obeying holds, and counts the slices of each context. */
static void share_out(struct server *s, int launches, unsigned int slices[2])
{
	struct { struct het_command command; bool held; __u64 run_ns; } running[8] = {};
	int count = 0, turn = 0;

	while (count < launches)
		running[count++].command = next_command(s);
	/* The driver believes no more device time than has passed. */
	usleep(500000);

	while (slices[0] + slices[1] < 400) {
		while (has_command(s)) {
			struct het_command notice = next_command(s);

			for (int i = 0; i < count; i++) {
				if (running[i].command.context == notice.context &&
				    running[i].command.queue == notice.queue)
					running[i].held = notice.op == HET_OP_HOLD;
			}
		}
		turn = (turn + 1) % count;
		if (running[turn].held)
			continue;
		usleep(SLICE_NS / 4000);
		running[turn].run_ns += SLICE_NS;
		progress(s, running[turn].command.id, running[turn].run_ns);
		slices[running[turn].command.context != running[0].command.context]++;
	}
}

MOCK_TEST(more_queues_get_a_context_no_more_time)
{
	unsigned int slices[2] = {};
	struct client greedy;

	ASSERT_EQ(0, client_open(&greedy, self->s.minor));
	ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, launch)));
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, submit_to(&greedy, new_queue(&greedy), ONE(JOB(LAUNCH, launch))));
	share_out(&self->s, 5, slices);
	EXPECT_GE(slices[0], 190);
	EXPECT_LE(slices[0], 210);
}

MOCK_TEST(device_time_goes_by_weight)
{
	unsigned int slices[2] = {};
	struct client heavy;

	ASSERT_EQ(0, client_open(&heavy, self->s.minor));
	ASSERT_EQ(0, set_share(&heavy, 0, DRM_HET_PRIORITY_NORMAL, 3 * DRM_HET_DEFAULT_WEIGHT));
	ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, launch)));
	ASSERT_EQ(0, submit(&heavy, JOB(LAUNCH, launch)));
	share_out(&self->s, 2, slices);
	EXPECT_GE(slices[0], 90);
	EXPECT_LE(slices[0], 110);
}

MOCK_TEST(a_share_covers_a_processs_present_and_future_contexts)
{
	struct client later;
	int status;

	EXPECT_EQ(ESRCH, set_share(&self->c, INT32_MAX, 0, 1));
	EXPECT_EQ(EINVAL, set_share(&self->c, 0, 2, 1));
	EXPECT_EQ(EINVAL, set_share(&self->c, 0, 0, DRM_HET_MAX_WEIGHT + 1));
	ASSERT_EQ(0, set_share(&self->c, getpid(), DRM_HET_PRIORITY_LOW, 7));
	ASSERT_EQ(0, client_open(&later, self->s.minor));
	EXPECT_EQ(7, usage(&self->c, "het-weight:"));
	EXPECT_EQ(7, usage(&later, "het-weight:"));

	if (!fork())
		_exit(!client_open(&later, self->s.minor) && usage(&later, "het-weight:") == 100);
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(W_EXITCODE(1, 0), status);
}

MOCK_TEST(high_priority_and_shares_need_cap_sys_nice)
{
	int status;

	if (!fork()) {
		setuid(1000);
		_exit(!queue_with(&self->c, DRM_HET_PRIORITY_HIGH, 0) && errno == EACCES &&
		      queue_with(&self->c, DRM_HET_PRIORITY_LOW, 0) &&
		      set_share(&self->c, 0, 0, 200) == EACCES);
	}
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(W_EXITCODE(1, 0), status);
}

MOCK_TEST(stuck_contexts_are_limited_and_leave_room)
{
	struct drm_het_job nops[DRM_HET_QUEUE_DEPTH] = {};
	struct drm_het_array batch = MANY(nops, ARRAY_SIZE(nops));
	struct client stuck;

	for (int context = 0; context < 5; context++) {
		ASSERT_EQ(0, client_open(&stuck, self->s.minor));
		for (int i = 0; i < DRM_HET_MAX_PENDING / DRM_HET_QUEUE_DEPTH; i++)
			ASSERT_EQ(0, submit_to(&stuck, new_queue(&stuck), batch));
		EXPECT_EQ(EBUSY, submit(&stuck, NOP));
	}
	while (has_command(&self->s))
		next_command(&self->s);

	ASSERT_EQ(0, submit(&self->c, NOP));
	ASSERT_EQ(0, reply(&self->s, TAKE(NOP), 0, 0));
	EXPECT_EQ(0, outcome(&self->c, self->c.last));
}

MOCK_TEST(too_many_contexts)
{
	struct client more;

	for (int i = 1; i < DRM_HET_MAX_CONTEXTS; i++)
		ASSERT_EQ(0, client_open(&more, self->s.minor));
	EXPECT_EQ(ENOSPC, client_open(&more, self->s.minor));
	close(self->c.fd);
	EXPECT_EQ(0, client_open(&more, self->s.minor));
}

TEST_HARNESS_MAIN
