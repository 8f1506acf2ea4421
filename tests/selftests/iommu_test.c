// SPDX-License-Identifier: MIT
/* The IOMMU itself stops the device: each fault is also in the kernel's log. */
#define ONLY_PCI
#include "het_test.h"

#define KNOB(name)	"/sys/kernel/debug/accel/*/" name
static int open_log(void)
{
	int log = open("/dev/kmsg", O_RDONLY);

	lseek(log, 0, SEEK_END);
	return log;
}

/* Blocks until the log has a line with both texts. */
static bool logged(int log, const char *first, const char *second)
{
	char line[1024];
	ssize_t size;

	while ((size = read(log, line, sizeof(line) - 1)) > 0) {
		line[size] = '\0';
		if (strstr(line, first) && strstr(line, second))
			return true;
	}
	return false;
}

/* Runs a job with one of the driver's checks turned into a fault. */
static int run_with(struct client *c, const char *knob, struct drm_het_job job)
{
	int err = write_file(knob, "1") ?: submit(c, job);

	write_file(knob, "0");
	return err ? -err : outcome(c, c->last);
}

HET_TEST(an_unmapped_address_faults)
{
	int log = open_log();

	if (!is_addressed(&self->c, "iommu") && !is_addressed(&self->c, "no-ats"))
		SKIP(return, "the guest has no IOMMU that translates");
	ASSERT_EQ(EFAULT, run_with(&self->c, KNOB("fault_unmapped"), JOB(UPLOAD, self->copy)));
	EXPECT_STREQ("the IOMMU refused a read at 0x0", self->c.result.text);
	EXPECT_TRUE(logged(log, "DMAR: [DMA Read", "fault addr 0x0 "));
	EXPECT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
}

HET_TEST(a_read_only_buffer_faults)
{
	int log = open_log();
	struct buffer b;

	ASSERT_EQ(0, buffer_create(&self->c, &b, PAGE, DRM_HET_BO_READ_ONLY));
	b.data[0] = 1;
	self->copy.handle = b.handle;
	EXPECT_EQ(EACCES, submit(&self->c, JOB(DOWNLOAD, self->copy)));

	if (!is_addressed(&self->c, "iommu"))
		SKIP(return, "windows aren't mapped in an IOMMU");
	ASSERT_EQ(EFAULT, run_with(&self->c, KNOB("fault_read_only"), JOB(DOWNLOAD, self->copy)));
	EXPECT_TRUE(logged(log, "DMAR: [DMA Write", "Write access is not set"));
	EXPECT_EQ(1, b.data[0]);

	/* A translation that the device has cached for reading doesn't let it write. */
	ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
	b.data[0] = 2;
	EXPECT_EQ(EFAULT, run_with(&self->c, KNOB("fault_read_only"), JOB(DOWNLOAD, self->copy)));
	EXPECT_EQ(2, b.data[0]);
}

/* A new buffer tends to get the DMA address of the last one freed, but other pages. */
HET_TEST(a_freed_buffer_leaves_no_translation)
{
	struct buffer b;

	for (int round = 1; round <= 20; round++) {
		struct drm_het_copy back;
		float *decoy;

		self->b.data[0] = round;
		ASSERT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));

		ASSERT_EQ(0, buffer_create(&self->c, &b, PAGE, 0));
		ASSERT_EQ(0, b.data[0]);
		back = row_copy(1, &b, ROW);
		ASSERT_EQ(0, run(&self->c, JOB(DOWNLOAD, back)));
		ASSERT_EQ(round, b.data[0]);
		ASSERT_EQ(0, buffer_destroy(&self->c, &b));

		decoy = mmap(NULL, 16 * PAGE, PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
		ASSERT_NE(MAP_FAILED, decoy);
	}
}

HET_TEST(of_a_huge_page_only_the_jobs_part_is_mapped_and_only_meanwhile)
{
	char *huge = pages_of(2 * MIB, MADV_HUGEPAGE);

	if (!is_addressed(&self->c, "iommu"))
		SKIP(return, "windows aren't mapped in an IOMMU");
	huge[0] = 1;
	ASSERT_GT(number_in("/proc/self/smaps_rollup", "AnonHugePages:"), 0);
	AWAIT(counter(&self->c, "resident_bytes") == PAGE);

	/* The other virtio devices bypass the IOMMU. */
	ASSERT_EQ(0, write_file(TRACING "events/iommu/enable", "1"));
	ASSERT_EQ(0, write_file(TRACING "events/het/enable", "1"));
	EXPECT_EQ(0, download(&self->c, 1, huge + 9 * PAGE + 8, ROW));
	ASSERT_EQ(0, write_file(TRACING "events/enable", "0"));
	EXPECT_EQ(2 * PAGE, traced(" map: ", " size="));
	EXPECT_EQ(2 * PAGE, traced(" unmap: ", " unmapped_size="));
	EXPECT_EQ(PAGE, traced(" het_fault: ", " bytes="));
}

TEST_HARNESS_MAIN
