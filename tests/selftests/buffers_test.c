// SPDX-License-Identifier: MIT
/* Buffers: sharing, accounting, limits, huge pages, swapping and failure. */
#include <sys/stat.h>

#include "het_test.h"
#include "het_vgem.h"

#define GROUP	"/sys/fs/cgroup/het-test"

HET_TEST(a_new_buffer_has_nothing_of_another_clients)
{
	char *zeros = calloc(1, 4 * MIB);
	struct client other;
	struct buffer b;

	ASSERT_EQ(0, client_open(&other, self->c.minor));
	for (size_t size = PAGE; size <= 4 * MIB; size *= 4) {
		ASSERT_EQ(0, buffer_create(&other, &b, size, 0));
		memset(b.data, 0xa5, size);
		ASSERT_EQ(0, buffer_destroy(&other, &b));
		ASSERT_EQ(0, buffer_create(&self->c, &b, size, 0));
		EXPECT_EQ(0, memcmp(b.data, zeros, size));
	}
}

HET_TEST(a_client_cannot_map_anothers_buffer)
{
	struct drm_het_bo_create create = { .size = PAGE };
	struct client other;

	ASSERT_EQ(0, client_open(&other, self->c.minor));
	ASSERT_EQ(0, call(&self->c, DRM_IOCTL_HET_BO_CREATE, &create));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_SHARED, other.fd,
				   create.mmap_offset));
	EXPECT_EQ(EACCES, errno);
}

HET_TEST(an_export_works_here_on_the_other_transport_and_mapped)
{
	const int minors[] = { self->c.minor, minor_of(variant->local ? PCI_NODE : LOCAL_NODE) };
	int dma_buf = export_buffer(self->c.fd, self->b.handle, DRM_RDWR);
	float *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, dma_buf, 0);
	struct client other;

	ASSERT_NE(MAP_FAILED, mapped);
	close(self->c.fd);
	for (int i = 0; i < 2; i++) {
		float sent[ROW] = { 5 + i };

		ASSERT_EQ(0, client_open(&other, minors[i]));
		self->copy.handle = import_buffer(other.fd, dma_buf);
		ASSERT_NE(0, self->copy.handle);
		ASSERT_EQ(0, alloc_f32(&other, 1, 1, ROW));
		ASSERT_EQ(0, upload(&other, 1, sent, ROW));
		ASSERT_EQ(0, run(&other, JOB(DOWNLOAD, self->copy)));
		EXPECT_EQ(5 + i, mapped[0]);
		EXPECT_EQ(5 + i, self->b.data[0]);
	}
}

HET_TEST(another_drivers_buffer_is_imported)
{
	struct vgem v;
	float *data;

	ASSERT_EQ(0, vgem_open(&v, 3));
	data = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, v.dma_buf, 0);
	ASSERT_NE(MAP_FAILED, data);
	self->copy.handle = import_buffer(self->c.fd, v.dma_buf);
	ASSERT_NE(0, self->copy.handle);
	close(v.dma_buf);
	close(v.fd);

	data[3] = 8;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	self->copy.offset = PAGE + 8;
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, self->copy)));
	EXPECT_EQ(8, data[ROW + 2 + 3]);

	/* A mapping of page frames is no plain memory. */
	EXPECT_EQ(EFAULT, upload(&self->c, 1, data, ROW));
}

HET_TEST(a_read_only_import_takes_no_download)
{
	const int minors[] = { self->c.minor, minor_of(variant->local ? PCI_NODE : LOCAL_NODE) };
	int dma_buf = export_buffer(self->c.fd, self->b.handle, 0);
	struct client other;

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, client_open(&other, minors[i]));
		self->copy.handle = import_buffer(other.fd, dma_buf);
		ASSERT_EQ(0, alloc_f32(&other, 1, 1, ROW));
		EXPECT_EQ(0, run(&other, JOB(UPLOAD, self->copy)));
		EXPECT_EQ(EACCES, submit(&other, JOB(DOWNLOAD, self->copy)));
		EXPECT_EQ(MAP_FAILED,
			  mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED,
			       export_buffer(other.fd, self->copy.handle, DRM_RDWR), 0));
	}
}

HET_TEST(a_read_only_export_is_never_an_earlier_writable_one)
{
	ASSERT_GE(export_buffer(self->c.fd, self->b.handle, DRM_RDWR), 0);
	EXPECT_EQ(-1, export_buffer(self->c.fd, self->b.handle, 0));
	EXPECT_EQ(EBUSY, errno);
}

HET_TEST(no_hole_can_be_punched_in_a_buffer)
{
	float back[ROW];

	EXPECT_EQ(-1, madvise(self->b.data, PAGE, MADV_REMOVE));
	EXPECT_EQ(EPERM, errno);
	self->b.data[0] = 4;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	ASSERT_EQ(0, download(&self->c, 1, back, ROW));
	EXPECT_EQ(4, back[0]);
}

/* Too small for huge pages, so without an IOMMU it lies in many places. */
HET_TEST(a_buffer_of_small_pages_is_copied_whole)
{
	const size_t half = 200 * PAGE;
	struct drm_het_copy in, out;
	struct buffer b;

	ASSERT_EQ(0, buffer_create(&self->c, &b, 2 * half + PAGE, 0));
	ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, half / 4));
	in = row_copy(2, &b, half / 4);
	out = in;
	out.offset = half + 12;
	for (size_t i = 0; i < half / 4; i++)
		b.data[i] = i;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, in)) ?: run(&self->c, JOB(DOWNLOAD, out)));
	EXPECT_EQ(0, memcmp(b.data, (char *)b.data + out.offset, half));
}

HET_TEST(fdinfo_and_sysfs_count)
{
	struct drm_het_arg args[] = { f32_arg(1), view_arg(1, 1, ROW), view_arg(2, 1, ROW) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };
	long long up = counter(&self->c, "bytes_up"), copy_ns;

	ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, ROW));
	copy_ns = usage(&self->c, "drm-engine-copy:");
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	EXPECT_EQ(copy_ns + self->c.result.run_ns, usage(&self->c, "drm-engine-copy:"));
	EXPECT_EQ(up + PAGE, counter(&self->c, "bytes_up"));

	ASSERT_EQ(0, run(&self->c, JOB(LAUNCH, axpy)));
	EXPECT_GT(self->c.result.run_ns, 0);
	EXPECT_EQ(self->c.result.run_ns, usage(&self->c, "drm-engine-compute:"));
	ASSERT_EQ(0, call(&self->c, DRM_IOCTL_HET_INFO, &self->c.info));
	EXPECT_EQ(self->c.info.power.busy_mw, counter(&self->c, "busy_mw"));
	EXPECT_GT(self->c.info.power.busy_mw, self->c.info.power.idle_mw);
	EXPECT_GT(self->c.result.energy_uj, 0);
	EXPECT_EQ(self->c.result.energy_uj, usage(&self->c, "het-energy:"));
	EXPECT_EQ(0, usage(&self->c, "drm-driver:\thet"));
	EXPECT_GT(usage(&self->c, "drm-client-id:"), 0);
	EXPECT_EQ(4, usage(&self->c, "drm-total-memory:"));
	EXPECT_EQ(4, usage(&self->c, "drm-resident-memory:"));
}

HET_TEST(large_buffers_get_huge_pages)
{
	struct buffer b;

	AWAIT(counter(&self->c, "resident_bytes") == PAGE);
	ASSERT_EQ(0, buffer_create(&self->c, &b, 4 * MIB + PAGE, 0));
	EXPECT_EQ(4 * MIB, counter(&self->c, "huge_bytes"));
	EXPECT_EQ(4 * MIB + 2 * PAGE, counter(&self->c, "resident_bytes"));
}

HET_TEST(each_context_has_a_limit)
{
	struct client other;
	struct buffer b;
	char old[32];

	snprintf(old, sizeof(old), "%llu", self->c.info.buffer_limit);
	ASSERT_EQ(0, client_open(&other, self->c.minor));
	ASSERT_EQ(0, write_sysfs(&self->c, "buffer_limit", "12288"));
	EXPECT_EQ(EDQUOT, buffer_create(&self->c, &b, 3 * PAGE, 0));
	EXPECT_EQ(0, buffer_create(&other, &b, 3 * PAGE, 0));
	EXPECT_EQ(0, buffer_create(&self->c, &b, 2 * PAGE, 0));
	EXPECT_EQ(0, buffer_destroy(&self->c, &b));
	EXPECT_EQ(0, buffer_create(&self->c, &b, 2 * PAGE, 0));
	ASSERT_EQ(0, write_sysfs(&self->c, "buffer_limit", old));
}

HET_TEST(buffers_are_charged_to_the_cgroup)
{
	struct buffer b;

	ASSERT_EQ(0, write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	ASSERT_EQ(0, mkdir(GROUP, 0755));
	EXPECT_EQ(0, write_file(GROUP "/memory.max", "16M"));
	EXPECT_EQ(0, write_file(GROUP "/cgroup.procs", "0"));
	EXPECT_EQ(0, buffer_create(&self->c, &b, 8 * MIB, 0));
	EXPECT_GE(number_in(GROUP "/memory.current", ""), 8 * MIB);
	EXPECT_EQ(ENOMEM, buffer_create(&self->c, &b, 32 * MIB, 0));
	ASSERT_EQ(0, write_file("/sys/fs/cgroup/command/cgroup.procs", "0"));
	EXPECT_EQ(0, rmdir(GROUP));
}

HET_TEST(idle_buffers_are_swapped_and_come_back)
{
	const size_t size = 3 * MIB, last = size / sizeof(float) - 1;
	struct drm_het_copy copy;
	struct buffer idle;

	if (number_in("/proc/meminfo", "SwapTotal:") <= 0)
		SKIP(return, "the guest has no swap");
	ASSERT_EQ(0, buffer_create(&self->c, &idle, size, 0));
	copy = row_copy(1, &idle, ROW);
	copy.offset = size - PAGE;
	self->b.data[ROW - 1] = 6;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, copy)));

	/* The small buffer is in use all along. */
	self->c.queue = new_queue(&self->c);
	ASSERT_EQ(0, keep_busy(&self->c));
	AWAIT(submit(&self->c, JOB(UPLOAD, self->copy)) != EBUSY);
	while (counter(&self->c, "resident_bytes") > PAGE)
		ASSERT_EQ(0, write_file("/proc/sys/vm/drop_caches", "2"));
	EXPECT_EQ(4, usage(&self->c, "drm-resident-memory:"));
	ASSERT_EQ(0, destroy_queue(&self->c, self->c.queue));

	while (swapped_kib() < size / 1024 / 4) {
		ASSERT_EQ(0, madvise(idle.data, size, MADV_POPULATE_READ));
		ASSERT_EQ(0, madvise(idle.data, size, MADV_PAGEOUT));
	}

	self->c.queue = new_queue(&self->c);
	ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, ROW));
	copy.memory = 2;
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, copy)));
	copy.offset = 0;
	ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, copy)));
	EXPECT_EQ(6, idle.data[ROW - 1]);
	EXPECT_EQ(6, idle.data[last]);
}

/* Makes the caller's nth fallible step fail. Returns whether the call got that far. */
static bool failing_at(int nth, struct client *c, unsigned long request, void *args, int *err)
{
	int fd = open("/proc/thread-self/fail-nth", O_RDWR);
	char text[16];

	pwrite(fd, text, snprintf(text, sizeof(text), "%d", nth), 0);
	*err = call(c, request, args);
	pread(fd, text, sizeof(text), 0);
	pwrite(fd, "0", 1, 0);
	close(fd);
	return !atoi(text);
}

HET_TEST(no_handle_survives_a_failed_step_of_creation)
{
	struct drm_gem_close next = { self->b.handle };
	int err, failures = 0;
	bool reached = true, survived;

	if (!inject_quietly())
		SKIP(return, "this kernel can't inject faults");
	/* The shrinker could take an idle buffer at any time, and change the count. */
	ASSERT_EQ(0, call(&self->c, DRM_IOCTL_GEM_CLOSE, &next));
	AWAIT(!counter(&self->c, "resident_bytes"));

	for (int nth = 1; reached; nth++) {
		struct drm_het_bo_create create = { .size = 3 * PAGE };

		reached = failing_at(nth, &self->c, DRM_IOCTL_HET_BO_CREATE, &create, &err);
		failures += err == ENOMEM;
		survived = !call(&self->c, DRM_IOCTL_GEM_CLOSE, &next);
		/* The DRM core copies the result out after the driver is done. */
		EXPECT_TRUE(survived == !err || err == EFAULT);
		EXPECT_EQ(0, counter(&self->c, "resident_bytes"));
	}
	EXPECT_EQ(0, err);
	EXPECT_GE(failures, 6);
}

HET_TEST(a_failed_step_of_importing_is_only_an_error)
{
	int minor = minor_of(variant->local ? PCI_NODE : LOCAL_NODE);
	struct drm_prime_handle prime = { .fd = export_buffer(self->c.fd, self->b.handle, 0) };
	int err, failures = 0;
	bool reached = true;
	struct client other;

	if (!inject_quietly())
		SKIP(return, "this kernel can't inject faults");

	for (int nth = 1; reached; nth++) {
		ASSERT_EQ(0, client_open(&other, minor));
		reached = failing_at(nth, &other, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime, &err);
		failures += err == ENOMEM;
		close(other.fd);
	}
	EXPECT_EQ(0, err);
	EXPECT_GE(failures, 4);
}

HET_TEST(nothing_is_queued_after_a_failed_step_of_submission)
{
	struct drm_het_copy plain = pointer_copy(1, self->b.data, ROW);
	struct drm_het_job jobs[] = { JOB(UPLOAD, self->copy), JOB(DOWNLOAD, plain) };
	struct drm_het_submit batch = { self->c.queue, 0, self->c.info.epoch, MANY(jobs, 2) };
	struct drm_het_point before = self->c.last, next = { before.queue, 0, before.seqno + 1 };
	int err, failures = 0;

	if (!inject_quietly())
		SKIP(return, "this kernel can't inject faults");
	jobs[0].flags = DRM_HET_JOB_EVENT;
	jobs[1].waits = ONE(before);

	/* The kernel's checkers allocate too, and unevenly, so one sweep can miss some steps. */
	for (int nth = 1, sweeps = 0; sweeps < 3; nth++) {
		if (!failing_at(nth, &self->c, DRM_IOCTL_HET_SUBMIT, &batch, &err)) {
			sweeps++;
			nth = 0;
		}
		if (err && outcome(&self->c, next) == -EINVAL) {
			failures++;
			continue;
		}
		/* Both jobs were queued, though the core may have failed to say so. */
		ASSERT_TRUE(!err || err == EFAULT);
		next.seqno++;
		ASSERT_EQ(0, outcome(&self->c, next));
		next.seqno++;
	}
	EXPECT_EQ(0, err);
	EXPECT_GE(failures, 24);
}

TEST_HARNESS_MAIN
