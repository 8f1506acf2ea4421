// SPDX-License-Identifier: MIT
/* The address space changes while the device copies. Needs two NUMA nodes. */
#include <linux/mempolicy.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "het_test.h"

#define SIZE	(4 * MIB)
#define COUNT	(SIZE / sizeof(float))
#define ROUNDS	12

struct mover {
	pthread_t thread;
	char *data;
	bool (*step)(struct mover *m);	/* says whether pages have moved */
	atomic_uint steps, moves;
	atomic_bool stop;
};

static void *keep_moving(void *arg)
{
	struct mover *m = arg;

	for (; !m->stop; m->steps++) {
		m->moves += m->step(m);
		usleep(m->steps % 8 * 1000);
	}
	return NULL;
}

static void start(struct mover *m, bool (*step)(struct mover *m))
{
	char *raw = anonymous(2 * SIZE, MAP_PRIVATE);

	/* One huge page and 512 small ones. */
	*m = (struct mover){ .data = raw + SIZE - (uintptr_t)raw % SIZE, .step = step };
	madvise(m->data, SIZE / 2, MADV_NOHUGEPAGE);
	madvise(m->data + SIZE / 2, SIZE / 2, MADV_HUGEPAGE);
	memset(m->data, 1, SIZE);
	pthread_create(&m->thread, NULL, keep_moving, m);
}

static void stop(struct mover *m)
{
	m->stop = true;
	pthread_join(m->thread, NULL);
}

/* Gives memories 2 and 3 patterns that differ in every byte. */
static void prepare(struct __test_metadata *_metadata, struct client *c, char *patterns[2])
{
	for (int i = 0; i < 2; i++) {
		patterns[i] = memset(malloc(SIZE), 'a' + i, SIZE);
		ASSERT_EQ(0, alloc_f32(c, 2 + i, 1, COUNT));
		ASSERT_EQ(0, upload(c, 2 + i, patterns[i], COUNT));
	}
}

static void expect_no_write_lost(struct __test_metadata *_metadata, struct client *c,
				 bool (*step)(struct mover *m))
{
	char *patterns[2];
	struct mover m;

	prepare(_metadata, c, patterns);
	start(&m, step);
	for (int round = 0; round < ROUNDS || m.moves < ROUNDS; round++) {
		ASSERT_EQ(0, download(c, 2 + round % 2, m.data, COUNT));
		ASSERT_EQ(0, memcmp(m.data, patterns[round % 2], SIZE));
	}
	stop(&m);
}

static int node_of(void *address)
{
	int node = 0;

	syscall(SYS_get_mempolicy, &node, NULL, 0, address, MPOL_F_NODE | MPOL_F_ADDR);
	return node;
}

static bool migrate(struct mover *m)
{
	int target = !node_of(m->data);
	unsigned long mask = 1 << target;

	syscall(SYS_mbind, m->data, SIZE, MPOL_BIND, &mask, 64, MPOL_MF_MOVE);
	return node_of(m->data) == target;
}

HET_TEST(device_writes_during_migration)
{
	if (access("/sys/devices/system/node/node1", F_OK))
		SKIP(return, "the guest has one node");
	expect_no_write_lost(_metadata, &self->c, migrate);
}

static bool share_with_a_child(struct mover *m)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return waitpid(child, NULL, 0) == child;
}

HET_TEST(device_writes_during_forks)
{
	expect_no_write_lost(_metadata, &self->c, share_with_a_child);
}

static bool page_out(struct mover *m)
{
	madvise(m->data + m->steps % 8 * (SIZE / 16), SIZE / 16, MADV_PAGEOUT);
	return swapped_kib() > 0;
}

HET_TEST(device_writes_during_swapping)
{
	if (number_in("/proc/meminfo", "SwapTotal:") <= 0)
		SKIP(return, "the guest has no swap");
	expect_no_write_lost(_metadata, &self->c, page_out);
}

/* Once the call has returned, the device must leave the pages alone. */
static void expect_no_late_write(struct __test_metadata *_metadata, struct client *c, bool move)
{
	char *patterns[2], *elsewhere = anonymous(SIZE, MAP_PRIVATE), *snapshot = malloc(SIZE);
	struct drm_het_job jobs[64];
	struct drm_het_copy copies[2];

	prepare(_metadata, c, patterns);
	for (int round = 0; round < 4; round++) {
		char *data = anonymous(SIZE, MAP_PRIVATE | MAP_POPULATE);
		char *now = data;

		for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
			copies[i % 2] = pointer_copy(2 + i % 2, now, COUNT);
			jobs[i] = JOB(DOWNLOAD, copies[i % 2]);
		}
		ASSERT_EQ(0, submit_to(c, c->queue, MANY(jobs, ARRAY_SIZE(jobs))));
		while (!__atomic_load_n(&data[round * PAGE], __ATOMIC_RELAXED))
			cpu_relax();
		if (move)
			now = mremap(now, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere);
		else
			ASSERT_EQ(0, mprotect(now, SIZE, PROT_READ));
		ASSERT_NE(MAP_FAILED, now);

		/* From the end, to meet a copy that is still on its way. */
		for (size_t at = SIZE; at; at -= PAGE)
			memcpy(snapshot + at - PAGE, now + at - PAGE, PAGE);
		EXPECT_EQ(EFAULT, outcome(c, c->last));
		EXPECT_EQ(0, memcmp(snapshot, now, SIZE));
	}
}

HET_TEST(no_write_lands_after_mprotect)
{
	expect_no_late_write(_metadata, &self->c, false);
}

HET_TEST(no_write_lands_after_mremap)
{
	expect_no_late_write(_metadata, &self->c, true);
}

/* Freed pages come back as the decoy's, where a stale write would show. */
HET_TEST(no_write_lands_after_munmap)
{
	char *patterns[2], *decoy = anonymous(SIZE, MAP_PRIVATE), *zeros = calloc(1, SIZE);

	prepare(_metadata, &self->c, patterns);
	for (int round = 0; round < 4; round++) {
		char *data = anonymous(SIZE, MAP_PRIVATE | MAP_POPULATE);
		struct drm_het_copy copy = pointer_copy(2, data, COUNT);
		struct drm_het_job jobs[64];

		for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
			jobs[i] = JOB(DOWNLOAD, copy);
		ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(jobs, ARRAY_SIZE(jobs))));
		while (!__atomic_load_n(data, __ATOMIC_RELAXED))
			cpu_relax();
		ASSERT_EQ(0, munmap(data, SIZE));
		ASSERT_EQ(0, madvise(decoy, SIZE, MADV_POPULATE_WRITE));
		EXPECT_EQ(EFAULT, outcome(&self->c, self->c.last));
		EXPECT_EQ(0, memcmp(decoy, zeros, SIZE));
		ASSERT_EQ(0, madvise(decoy, SIZE, MADV_DONTNEED));
	}
}

TEST_HARNESS_MAIN
