// SPDX-License-Identifier: MIT
/* Jobs take plain pointers into every kind of memory, and see what a thread would. */
#include <linux/userfaultfd.h>
#include <sys/syscall.h>

#include "het_test.h"
#include "het_vgem.h"

#define HUGE	(2 * MIB)

static void fill(float *data, size_t count, float first)
{
	for (size_t i = 0; i < count; i++)
		data[i] = first + i;
}

static bool holds(const float *data, size_t count, float first)
{
	for (size_t i = 0; i < count; i++) {
		if (data[i] != first + i)
			return false;
	}
	return true;
}

/* Has the device copy the first half of `data` over the second. */
static bool travels(struct client *c, float *data, size_t count)
{
	static __u64 memory = 10;

	fill(data, count / 2, 1);
	return !alloc_f32(c, ++memory, 1, count / 2) && !upload(c, memory, data, count / 2) &&
	       !download(c, memory, data + count / 2, count / 2) &&
	       holds(data + count / 2, count / 2, 1);
}

/* Gives memory 1 the numbers from 100 up. */
static int prepare(FIXTURE_DATA(het) * self)
{
	fill(self->b.data, ROW, 100);
	return run(&self->c, JOB(UPLOAD, self->copy));
}

HET_TEST(heap_stack_statics_and_buffers)
{
	static float statics[3001];
	float stack[2049], *heap = malloc(10 * MIB);
	long long faults = counter(&self->c, "faults");

	EXPECT_TRUE(travels(&self->c, heap + 3, 10 * MIB / 4 - 3));
	EXPECT_TRUE(travels(&self->c, stack, ARRAY_SIZE(stack)));
	EXPECT_TRUE(travels(&self->c, statics, ARRAY_SIZE(statics)));
	EXPECT_TRUE(travels(&self->c, self->b.data, ROW));
	EXPECT_GE(counter(&self->c, "faults") - faults, 10);
}

HET_TEST(a_launch_writes_back_only_its_outputs)
{
	float *x = anonymous(PAGE, MAP_PRIVATE), y[ROW + 2] = { -1, [ROW + 1] = -1 };
	struct drm_het_arg args[] = { f32_arg(1), pointer_arg(x, ROW, DRM_HET_ACCESS_READ),
		pointer_arg(y + 1, ROW, DRM_HET_ACCESS_READ | DRM_HET_ACCESS_WRITE) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };

	fill(x, ROW, 0);
	for (size_t i = 0; i < ROW; i++)
		y[i + 1] = 7;
	ASSERT_EQ(0, mprotect(x, PAGE, PROT_READ));
	ASSERT_EQ(0, run(&self->c, JOB(LAUNCH, axpy)));
	EXPECT_TRUE(holds(y + 1, ROW, 7));
	EXPECT_EQ(-1, y[0]);
	EXPECT_EQ(-1, y[ROW + 1]);
}

/* Through a bounce buffer too, each job sees what the one before it wrote. */
HET_TEST(rows_in_small_pages_keep_their_gaps_and_their_order)
{
	const size_t rows = 700, cols = 900, pitch = 1000;
	float *first = pages_of(4 * MIB, MADV_NOHUGEPAGE) + 20;
	float *second = pages_of(4 * MIB, MADV_NOHUGEPAGE) + 8, *dense = malloc(4 * MIB);
	struct drm_het_copy whole = { 2, { 0, 0, rows, cols }, 0, 4, (uintptr_t)dense, 4 * cols };
	struct drm_het_copy out = { 2, whole.rect, 0, 4, (uintptr_t)first, 4 * pitch }, in = out;
	struct drm_het_copy again = { 3, whole.rect, 0, 4, (uintptr_t)second, 4 * pitch };
	struct drm_het_job jobs[] = { JOB(UPLOAD, whole), JOB(DOWNLOAD, out), JOB(UPLOAD, in),
		JOB(DOWNLOAD, again) };

	in.memory = 3;
	fill(dense, rows * cols, 1);
	fill(second, rows * pitch, -1e6f);
	ASSERT_EQ(0, alloc_f32(&self->c, 2, rows, cols) ?: alloc_f32(&self->c, 3, rows, cols));
	ASSERT_EQ(0, submit_to(&self->c, self->c.queue, MANY(jobs, ARRAY_SIZE(jobs))));
	ASSERT_EQ(0, outcome(&self->c, self->c.last));
	for (size_t row = 0; row < rows; row++) {
		ASSERT_TRUE(holds(second + row * pitch, cols, 1 + row * cols));
		ASSERT_TRUE(holds(second + row * pitch + cols, pitch - cols,
				  -1e6f + row * pitch + cols));
	}
}

/* The folder is the host's, so the data has to survive writeback and the page cache's loss. */
HET_TEST(a_write_to_a_file_reaches_the_disk)
{
	int fd = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
	float back[ROW], *shared, *private;

	ASSERT_EQ(0, ftruncate(fd, PAGE));
	shared = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	private = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	ASSERT_EQ(0, prepare(self));
	ASSERT_EQ(0, download(&self->c, 1, private, ROW));
	EXPECT_TRUE(holds(private, ROW, 100));
	EXPECT_EQ(0, shared[0]);

	EXPECT_EQ(EFAULT, download(&self->c, 1, shared + ROW, ROW));
	ASSERT_EQ(0, download(&self->c, 1, shared, ROW));
	ASSERT_EQ(0, msync(shared, PAGE, MS_SYNC));
	munmap(shared, 2 * PAGE);
	munmap(private, PAGE);
	ASSERT_EQ(0, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	ASSERT_EQ(PAGE, pread(fd, back, PAGE, 0));
	EXPECT_TRUE(holds(back, ROW, 100));
	unlink("mapped");
}

HET_TEST(parts_of_huge_pages)
{
	char *raw = anonymous(3 * HUGE, MAP_PRIVATE);
	float *kinds[2] = { (void *)(raw + HUGE - (uintptr_t)raw % HUGE) };

	ASSERT_EQ(0, write_file("/proc/sys/vm/nr_hugepages", "2"));
	kinds[1] = anonymous(2 * HUGE, MAP_PRIVATE | MAP_HUGETLB);
	ASSERT_NE(MAP_FAILED, kinds[1]);
	ASSERT_EQ(0, madvise(kinds[0], 2 * HUGE, MADV_HUGEPAGE));
	ASSERT_EQ(0, prepare(self));

	for (int i = 0; i < 2; i++) {
		fill(kinds[i], HUGE / 4, 0);
		ASSERT_EQ(0, download(&self->c, 1, kinds[i] + 5000, ROW));
		EXPECT_TRUE(holds(kinds[i], 5000, 0));
		EXPECT_TRUE(holds(kinds[i] + 5000, ROW, 100));
		EXPECT_TRUE(holds(kinds[i] + 5000 + ROW, HUGE / 4 - 5000 - ROW, 5000 + ROW));
		EXPECT_TRUE(travels(&self->c, kinds[i] + 1, 2 * HUGE / 4 - 1));
	}
	EXPECT_GT(number_in("/proc/self/smaps_rollup", "AnonHugePages:"), 0);
}

HET_TEST(what_a_thread_cannot_reach_fails_the_job)
{
	float *data = anonymous(2 * PAGE, MAP_PRIVATE);

	ASSERT_EQ(0, prepare(self));
	ASSERT_EQ(0, munmap(data + ROW, PAGE));
	EXPECT_EQ(EFAULT, upload(&self->c, 1, NULL, ROW));
	EXPECT_EQ(EFAULT, download(&self->c, 1, data + 1, ROW));

	data[0] = 1;
	ASSERT_EQ(0, mprotect(data, PAGE, PROT_READ));
	EXPECT_EQ(EFAULT, download(&self->c, 1, data, ROW));
	EXPECT_EQ(1, data[0]);
	EXPECT_EQ(0, upload(&self->c, 1, data, ROW));
	ASSERT_EQ(0, mprotect(data, PAGE, PROT_NONE));
	EXPECT_EQ(EFAULT, upload(&self->c, 1, data, ROW));

	data = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self->c.fd, DRM_HET_STATUS_OFFSET);
	EXPECT_EQ(EFAULT, download(&self->c, 1, data, ROW));
}

HET_TEST(secret_memory_stays_secret)
{
	int fd = syscall(SYS_memfd_secret, 0);
	float *data;

	if (fd < 0)
		SKIP(return, "this kernel has no memfd_secret");
	ASSERT_EQ(0, ftruncate(fd, PAGE));
	data = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	data[0] = 1;
	EXPECT_EQ(EFAULT, upload(&self->c, 1, data, ROW));
}

HET_TEST(a_userfaultfd_cannot_stall_the_device)
{
	float *data = anonymous(PAGE, MAP_PRIVATE);
	struct uffdio_register range = { { (uintptr_t)data, PAGE }, UFFDIO_REGISTER_MODE_MISSING };
	int fd = syscall(SYS_userfaultfd, 0);

	ASSERT_EQ(0, ioctl(fd, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	ASSERT_EQ(0, ioctl(fd, UFFDIO_REGISTER, &range));
	EXPECT_EQ(EFAULT, upload(&self->c, 1, data, ROW));
}

HET_TEST(a_queued_job_follows_the_address_not_the_page)
{
	float *old = anonymous(PAGE, MAP_PRIVATE), *new = anonymous(PAGE, MAP_PRIVATE);
	struct drm_het_copy copy = pointer_copy(1, old, ROW);
	struct vgem gate;

	ASSERT_EQ(0, prepare(self));
	fill(old, ROW, 0);
	ASSERT_EQ(0, gate_close(&gate));
	ASSERT_EQ(0, submit(&self->c, behind(&gate, JOB(DOWNLOAD, copy))));
	ASSERT_EQ(new, mremap(old, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
			      new));
	ASSERT_EQ(0, gate_open(&gate));

	ASSERT_EQ(0, outcome(&self->c, self->c.last));
	EXPECT_TRUE(holds(old, ROW, 100));
	EXPECT_TRUE(holds(new, ROW, 0));
}

HET_TEST(dontneed_gives_zeros)
{
	float *data = anonymous(PAGE, MAP_PRIVATE);

	fill(data, ROW, 1);
	ASSERT_EQ(0, upload(&self->c, 1, data, ROW));
	ASSERT_EQ(0, madvise(data, PAGE, MADV_DONTNEED));
	ASSERT_EQ(0, upload(&self->c, 1, data, ROW));
	self->b.data[0] = 1;
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, self->copy)));
	EXPECT_EQ(0, self->b.data[0]);
}

/* The page that the device doesn't write shows that reclaim has run. */
HET_TEST(a_write_after_madv_free_is_kept)
{
	float *data = anonymous(2 * PAGE, MAP_PRIVATE);

	ASSERT_EQ(0, prepare(self));
	do {
		fill(data, 2 * ROW, 1);
		ASSERT_EQ(0, madvise(data, 2 * PAGE, MADV_FREE));
		ASSERT_EQ(0, download(&self->c, 1, data, ROW));
		ASSERT_EQ(0, madvise(data, 2 * PAGE, MADV_PAGEOUT));
		ASSERT_TRUE(holds(data, ROW, 100));
	} while (data[ROW]);
}

HET_TEST(after_a_fork_only_the_submitter_sees_the_write)
{
	float *data = anonymous(PAGE, MAP_PRIVATE);
	struct drm_het_copy copy = pointer_copy(1, data, ROW);
	struct vgem gate;
	int status;

	ASSERT_EQ(0, prepare(self));
	fill(data, ROW, 0);
	ASSERT_EQ(0, gate_close(&gate));
	ASSERT_EQ(0, submit(&self->c, behind(&gate, JOB(DOWNLOAD, copy))));
	if (!fork())
		_exit(gate_open(&gate) || outcome(&self->c, self->c.last) || !holds(data, ROW, 0));

	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(0, status);
	EXPECT_TRUE(holds(data, ROW, 100));
}

/* The file stays open here, and the fence unsignalled, so only the process's end can do it. */
HET_TEST(exit_kill_and_exec_cancel_queued_jobs_and_free_the_memory)
{
	struct drm_het_point job = self->c.last;
	struct vgem gate;

	for (int way = 0; way < 3; way++) {
		int file = memfd_create("held", MFD_ALLOW_SEALING);

		ASSERT_EQ(0, ftruncate(file, PAGE));
		ASSERT_EQ(0, gate_close(&gate));
		if (!fork()) {
			void *data = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
			struct drm_het_copy copy = pointer_copy(1, data, ROW);

			submit(&self->c, behind(&gate, JOB(DOWNLOAD, copy)));
			if (way == 1)
				raise(SIGKILL);
			if (way == 2)
				execl("/run/vm/bin/true", "true", NULL);
			_exit(0);
		}
		ASSERT_GT(wait(NULL), 0);

		job.seqno++;
		EXPECT_TRUE(has_ended(&self->c, job));
		EXPECT_EQ(ECANCELED, outcome(&self->c, job));
		/* Refused for as long as any address space has it mapped. */
		EXPECT_EQ(0, fcntl(file, F_ADD_SEALS, F_SEAL_WRITE));
	}
	EXPECT_EQ(0, run(&self->c, NOP));
}

TEST_HARNESS_MAIN
