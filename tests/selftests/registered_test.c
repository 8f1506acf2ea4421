// SPDX-License-Identifier: MIT
/* Registered memories: the device has the client's own pages, and gives them back. */
#include "het_test.h"
#include "het_mock.h"
#include "het_uring.h"

#define SIDE	256
#define COUNT	(SIDE * SIDE)

static int register_f32(struct client *c, __u64 memory, const void *data, __u64 rows, __u64 cols)
{
	struct drm_het_register params = { memory, DRM_HET_TYPE_F32, sizeof(float), rows, cols,
		(uintptr_t)data };

	return run(c, JOB(REGISTER, params));
}

static int free_memory(struct client *c, __u64 memory)
{
	struct drm_het_free params = { memory };

	return run(c, JOB(FREE, params));
}

/* Adds one memory's first row to another's. */
static int add(struct client *c, __u64 from, __u64 to, __u64 cols)
{
	struct drm_het_arg args[] = { f32_arg(1), view_arg(from, 1, cols), view_arg(to, 1, cols) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };

	return run(c, JOB(LAUNCH, axpy));
}

#define NO_REGISTER	"nothing can be registered through swiotlb"

HET_TEST(a_builtin_computes_in_small_and_huge_pages_without_a_copy)
{
	const size_t count = 5 * MIB / 4;
	float *x = pages_of(8 * MIB, MADV_NOHUGEPAGE) + PAGE + 4;
	float *y = pages_of(8 * MIB, MADV_HUGEPAGE) + 2 * MIB - 3 * PAGE - 8;
	long long up = counter(&self->c, "bytes_up"), faults = counter(&self->c, "faults");

	if (!(self->c.info.features & DRM_HET_FEATURE_REGISTER))
		SKIP(return, NO_REGISTER);
	ASSERT_EQ(0, register_f32(&self->c, 2, x, 1, count));
	ASSERT_EQ(0, register_f32(&self->c, 3, y, 1, count));
	for (size_t i = 0; i <= count; i++)
		x[i] = i;
	ASSERT_EQ(0, add(&self->c, 2, 3, count));
	ASSERT_EQ(0, add(&self->c, 2, 3, count));
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(2.0f * i, y[i]);
	EXPECT_EQ(0, y[count]);
	EXPECT_EQ(up, counter(&self->c, "bytes_up"));
	EXPECT_EQ(faults, counter(&self->c, "faults"));
}

HET_TEST(a_blit_copies_only_its_rectangle_and_counts_as_a_copy)
{
	float own[4][5] = { [1] = { 0, 0, 1, 2 }, { 0, 0, 3, 4 } };
	struct drm_het_blit in = { 2, 3, { 1, 2, 2, 2 }, 0, 1 };
	struct drm_het_blit out = { 3, 2, { 0, 1, 2, 2 }, 2, 0 };
	const float expected[4][5] = { [1] = { 0, 0, 1, 2 }, { 1, 2, 3, 4 }, { 3, 4 } };
	long long down = counter(&self->c, "bytes_down");

	if (!(self->c.info.features & DRM_HET_FEATURE_REGISTER))
		SKIP(return, NO_REGISTER);
	ASSERT_EQ(0, register_f32(&self->c, 2, own, 4, 5));
	ASSERT_EQ(0, alloc_f32(&self->c, 3, 2, 3));
	ASSERT_EQ(0, run(&self->c, JOB(BLIT, in)));
	ASSERT_EQ(0, run(&self->c, JOB(BLIT, out)));
	EXPECT_EQ(0, memcmp(own, expected, sizeof(own)));
	EXPECT_EQ(down + 16, counter(&self->c, "bytes_down"));
	out.to_row++;
	EXPECT_EQ(ERANGE, run(&self->c, JOB(BLIT, out)));
}

HET_TEST(what_cannot_be_registered_is_refused)
{
	float *data = anonymous(2 * PAGE, MAP_PRIVATE);

	if (!(self->c.info.features & DRM_HET_FEATURE_REGISTER))
		SKIP(return, NO_REGISTER);
	ASSERT_EQ(0, mprotect(data + ROW, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, register_f32(&self->c, 2, data, 2, ROW));
	EXPECT_EQ(-EFAULT, register_f32(&self->c, 2, NULL, 1, ROW));
	EXPECT_EQ(-EINVAL, register_f32(&self->c, 2, data, 0, ROW));
	EXPECT_EQ(-EOVERFLOW, register_f32(&self->c, 2, data, 1ULL << 62, ROW));
	EXPECT_EQ(EINVAL, register_f32(&self->c, 2, (char *)data + 1, 1, 8));
	EXPECT_EQ(EEXIST, register_f32(&self->c, 1, data, 1, ROW));
	EXPECT_EQ(0, free_memory(&self->c, 1));
	EXPECT_EQ(0, register_f32(&self->c, 1, data, 1, ROW));
	EXPECT_EQ(-EEXIST, register_f32(&self->c, 1, data, 1, ROW));
}

HET_TEST(pages_that_have_been_replaced_are_never_used_in_silence)
{
	float *data = anonymous(PAGE, MAP_PRIVATE);

	if (!(self->c.info.features & DRM_HET_FEATURE_REGISTER))
		SKIP(return, NO_REGISTER);
	ASSERT_EQ(0, register_f32(&self->c, 2, data, 1, ROW));
	self->b.data[0] = 3;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	if (!fork())
		_exit(0);
	ASSERT_GT(wait(NULL), 0);
	ASSERT_EQ(0, mprotect(data, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, add(&self->c, 1, 2, ROW));
	ASSERT_EQ(0, mprotect(data, PAGE, PROT_READ | PROT_WRITE));
	data[0] = 1;
	EXPECT_EQ(0, add(&self->c, 1, 2, ROW));
	EXPECT_EQ(4, data[0]);

	ASSERT_EQ(0, madvise(data, PAGE, MADV_DONTNEED));
	EXPECT_EQ(-EFAULT, add(&self->c, 2, 1, ROW));
	EXPECT_EQ(-EFAULT, download(&self->c, 2, self->b.data, ROW));
	EXPECT_EQ(0, free_memory(&self->c, 2));
}

HET_TEST(a_user_pins_only_so_much_until_a_free_or_a_close)
{
	float *data = anonymous(3 * PAGE, MAP_PRIVATE);
	struct client other;
	char old[32];

	if (!(self->c.info.features & DRM_HET_FEATURE_REGISTER))
		SKIP(return, NO_REGISTER);
	snprintf(old, sizeof(old), "%llu", self->c.info.buffer_limit);
	ASSERT_EQ(0, client_open(&other, self->c.minor));
	ASSERT_EQ(0, write_sysfs(&self->c, "buffer_limit", "12288"));
	AWAIT(!register_f32(&self->c, 2, data, 3, ROW));
	EXPECT_EQ(-EDQUOT, register_f32(&other, 2, data, 1, ROW));
	EXPECT_EQ(0, free_memory(&self->c, 2));
	EXPECT_EQ(0, register_f32(&other, 2, data, 3, ROW));
	close(other.fd);
	AWAIT(!register_f32(&self->c, 2, data, 3, ROW));
	ASSERT_EQ(0, write_sysfs(&self->c, "buffer_limit", old));
}

HET_TEST(no_kernel_writes_after_a_reset_has_failed_its_job)
{
	float *a = anonymous(4 * COUNT, MAP_PRIVATE), *product = anonymous(4 * COUNT, MAP_PRIVATE);
	struct drm_het_arg args[] = { view_arg(2, SIDE, SIDE), view_arg(2, SIDE, SIDE),
		view_arg(3, SIDE, SIDE) };
	struct drm_het_launch gemm = { "gemm", MANY(args, 3) };
	int err;

	if (!(self->c.info.features & DRM_HET_FEATURE_REGISTER))
		SKIP(return, NO_REGISTER);
	for (size_t i = 0; i < COUNT; i++)
		a[i] = 1;
	ASSERT_EQ(0, register_f32(&self->c, 2, a, SIDE, SIDE));
	ASSERT_EQ(0, register_f32(&self->c, 3, product, SIDE, SIDE));
	do {
		err = submit(&self->c, JOB(LAUNCH, gemm));
	} while (!err && !product[0]);
	ASSERT_EQ(0, write_sysfs(&self->c, "reset", "1"));
	ASSERT_GE(outcome(&self->c, self->c.last), 0);

	memset(product, 0, 4 * COUNT);
	ASSERT_EQ(0, await_device(&self->c));
	usleep(200000);
	for (size_t i = 0; i < COUNT; i++)
		ASSERT_EQ(0, product[i]);
	EXPECT_EQ(0, register_f32(&self->c, 3, product, SIDE, SIDE));
}

HET_TEST(uring_defers_a_batch_that_pins_pages)
{
	struct drm_het_register params = { 2, DRM_HET_TYPE_F32, sizeof(float), 1, ROW,
		(uintptr_t)self->b.data };
	struct drm_het_job job = JOB(REGISTER, params);
	struct drm_het_submit batch = { self->c.queue, 0, self->c.info.epoch, ONE(job) };
	struct io_uring ring;

	if (!(self->c.info.features & DRM_HET_FEATURE_REGISTER))
		SKIP(return, NO_REGISTER);
	ASSERT_EQ(0, io_uring_queue_init(8, &ring, 0));
	uring_add_batch(&ring, &self->c, &batch, 0);
	ASSERT_EQ(0, uring_next(&ring)->res);
	/* The second is the worker that took the batch. */
	EXPECT_EQ(2, number_in("/proc/self/status", "Threads:"));
	EXPECT_EQ(0, add(&self->c, 1, 2, ROW));
}

/* Has the mock accept memory 1, and returns its own mapping of it. */
static float *serve_registration(struct __test_metadata *_metadata, FIXTURE_DATA(mock) * self,
				 float *data)
{
	struct drm_het_register params = { 1, DRM_HET_TYPE_F32, 4, 1, ROW, (uintptr_t)data };
	struct het_control_pages pages;
	float *mapped;
	int fd;

	ASSERT_EQ(0, submit(&self->c, JOB(REGISTER, params)));
	pages.id = TAKE(REGISTER);
	fd = ioctl(self->s.fd, HET_CONTROL_PAGES, &pages);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0));
	mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, mapped);
	ASSERT_EQ(0, reply(&self->s, pages.id, 0, 0));
	return mapped;
}

MOCK_TEST(a_server_loses_the_pages_with_a_free_and_with_a_reset)
{
	float *data = anonymous(PAGE, MAP_PRIVATE), *mapped;
	struct drm_het_free one = { 1 };

	for (int way = 0; way < 2; way++) {
		mapped = serve_registration(_metadata, self, data);
		mapped[0] = 5;
		EXPECT_EQ(5, data[0]);
		ASSERT_EQ(0, submit(&self->c, JOB(FREE, one)));
		ASSERT_EQ(0, way ? write_sysfs(&self->c, "reset", "1") :
				   reply(&self->s, next_command(&self->s).id, 0, 0));
		ASSERT_EQ(way ? ECONNRESET : 0, outcome(&self->c, self->c.last));

		EXPECT_EQ(0, mapped[0]);
		mapped[0] = 6;
		EXPECT_EQ(5, data[0]);
		data[0] = 0;
	}
}

TEST_HARNESS_MAIN
