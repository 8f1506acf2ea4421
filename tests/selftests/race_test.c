// SPDX-License-Identifier: MIT
/* Processes that share one file use and replace its queues and buffers at random. */
#include <sched.h>

#include "het_test.h"

#define WORKERS	4
#define STEPS	400
#define SLOTS	3
#define BATCH	12

struct shared {
	__u32 queues[SLOTS];
	__u32 handles[SLOTS];
	unsigned int accepted;
};

static __u32 replace(__u32 *slot, __u32 value)
{
	return __atomic_exchange_n(slot, value, __ATOMIC_RELAXED);
}

static int replace_queue(struct client *c, __u32 *slot)
{
	struct drm_het_queue_destroy old = { replace(slot, new_queue(c)) };

	return call(c, DRM_IOCTL_HET_QUEUE_DESTROY, &old);
}

static int replace_buffer(struct client *c, __u32 *slot)
{
	struct drm_het_bo_create create = { .size = PAGE };
	struct drm_gem_close old = {};

	if (call(c, DRM_IOCTL_HET_BO_CREATE, &create))
		return errno;
	old.handle = replace(slot, create.handle);
	return old.handle ? call(c, DRM_IOCTL_GEM_CLOSE, &old) : 0;
}

static int step(struct client *c, struct drm_het_copy copy, struct shared *shared)
{
	struct drm_het_point earlier = c->last;
	struct drm_het_job jobs[BATCH];
	int err;

	switch (rand() % 6) {
	case 0:
		return replace_queue(c, &shared->queues[rand() % SLOTS]);
	case 1:
		return replace_buffer(c, &shared->handles[rand() % SLOTS]);
	case 2:
		return abs(outcome(c, c->last));
	}

	copy.handle = shared->handles[rand() % SLOTS] ?: copy.handle;
	for (int i = 0; i < BATCH; i++)
		jobs[i] = JOB(DOWNLOAD, copy);
	jobs[rand() % BATCH].waits = MANY(&earlier, rand() % 2);
	err = submit_to(c, shared->queues[rand() % SLOTS], MANY(jobs, BATCH));
	__atomic_fetch_add(&shared->accepted, !err, __ATOMIC_RELAXED);
	return err;
}

/* Returns the first errno that no race explains, or 0. */
static int work(struct client *c, struct drm_het_copy copy, struct shared *shared)
{
	for (int i = 0; i < STEPS; i++) {
		int err = step(c, copy, shared);

		if (err && err != ENOENT && err != ECANCELED && err != ESTALE && err != EBUSY)
			return err;
	}
	return 0;
}

HET_TEST(racing_calls_leave_the_device_working)
{
	struct shared *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	ASSERT_NE(MAP_FAILED, shared);
	for (int i = 0; i < WORKERS; i++) {
		srand(i + 1);
		if (!fork())
			_exit(work(&self->c, self->copy, shared));
	}
	for (int i = 0; i < WORKERS; i++) {
		ASSERT_GT(wait(&status), 0);
		EXPECT_EQ(0, status);
	}
	EXPECT_GT(shared->accepted, STEPS / 4);
	EXPECT_EQ(0, run(&self->c, NOP));
}

/* Queue numbers can be guessed, so one can be destroyed before its maker has learnt of it. */
HET_TEST(destroying_a_queue_while_it_is_being_created)
{
	__u32 *latest = anonymous(PAGE, MAP_SHARED);
	unsigned int hits = 0;
	pid_t destroyer;

	*latest = self->c.queue;
	destroyer = fork();
	while (!destroyer) {
		for (__u32 slot = 1; slot < 3; slot++)
			destroy_queue(&self->c, (*latest | (DRM_HET_MAX_QUEUES - 1)) + 1 + slot);
		cpu_relax();
	}

	for (int i = 0; i < 300 || !hits; i++) {
		__u32 queue = new_queue(&self->c);
		int err;

		ASSERT_NE(0, queue);
		sched_yield();
		err = submit_to(&self->c, queue, ONE(NOP)) ?: destroy_queue(&self->c, queue);
		ASSERT_TRUE(!err || err == ENOENT);
		hits += err == ENOENT;
		*latest = queue;
	}
	kill(destroyer, SIGKILL);
	waitpid(destroyer, NULL, 0);
	EXPECT_EQ(0, run(&self->c, NOP));
}

TEST_HARNESS_MAIN
