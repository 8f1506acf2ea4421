// SPDX-License-Identifier: MIT
/*
 * The device and the module go away under their users. Needs a guest with one PCI device,
 * and runs last, since it stops the local one.
 */
#include <libgen.h>
#include <sys/syscall.h>

#define ONLY_PCI
#include "het_test.h"

#define DRIVER	"/sys/bus/virtio/drivers/het/"
#define PARENT	DRIVER "virtio*"

/* Takes the device away by writing `text` to `file`, with jobs queued and a thread waiting. */
static void remove_while_busy(struct __test_metadata *_metadata, FIXTURE_DATA(het) * self,
			      const char *file, const char *text)
{
	struct drm_het_info info = {};
	int status;
	pid_t waiter;

	ASSERT_EQ(0, keep_busy(&self->c));
	waiter = fork();
	if (!waiter)
		_exit(abs(outcome(&self->c, self->c.last)));

	ASSERT_EQ(0, write_file(file, text));
	ASSERT_EQ(waiter, waitpid(waiter, &status, 0));
	EXPECT_EQ(W_EXITCODE(ENODEV, 0), status);
	EXPECT_EQ(ENODEV, call(&self->c, DRM_IOCTL_HET_INFO, &info));
	EXPECT_EQ(ENODEV, submit(&self->c, NOP));
	EXPECT_EQ(-1, minor_of(PCI_NODE));
}

/* Lets go of the old device, whose number the new one can then have. */
static void let_go(FIXTURE_DATA(het) * self)
{
	munmap(self->b.data, PAGE);
	close(self->c.fd);
}

static void expect_a_working_device(struct __test_metadata *_metadata, FIXTURE_DATA(het) * self)
{
	het_setup(_metadata, self, &_het_pci_variant);
	EXPECT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
}

static const char *virtio_name(void)
{
	glob_t found;

	return glob(PARENT, 0, NULL, &found) ? "" : basename(found.gl_pathv[0]);
}

HET_TEST(unbind_with_files_open)
{
	const char *name = virtio_name();
	struct drm_het_status *status = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self->c.fd, 0);

	self->b.data[0] = 3;
	ASSERT_EQ(DRM_HET_STATE_UP, status->state);
	remove_while_busy(_metadata, self, DRIVER "unbind", name);
	EXPECT_EQ(3, self->b.data[0]);
	EXPECT_EQ(DRM_HET_STATE_GONE, status->state);

	/* The old node is still open, and its buffer still there. */
	ASSERT_EQ(0, write_file(DRIVER "bind", name));
	expect_a_working_device(_metadata, self);
}

/* The pause varies which step of the reset the unbind meets. Memory is lent all along. */
HET_TEST(unbind_during_recovery)
{
	const size_t size = 8 * MIB;
	const char *name = virtio_name();
	struct drm_het_copy copy = pointer_copy(2, anonymous(size, MAP_PRIVATE), size / 4);
	int unbind = open(DRIVER "unbind", O_WRONLY);

	for (int pause_us = 0; pause_us < 30000; pause_us = pause_us * 4 + 300) {
		ASSERT_EQ(0, alloc_f32(&self->c, 2, 1, size / 4));
		for (int i = 0; i < 100; i++)
			ASSERT_EQ(0, submit(&self->c, JOB(DOWNLOAD, copy)));

		ASSERT_EQ(0, write_sysfs(&self->c, "reset", "1"));
		usleep(pause_us);
		ASSERT_GT(write(unbind, name, strlen(name)), 0);
		EXPECT_EQ(ENODEV, submit(&self->c, NOP));

		let_go(self);
		ASSERT_EQ(0, write_file(DRIVER "bind", name));
		expect_a_working_device(_metadata, self);
	}
}

HET_TEST(pci_removal_with_files_open)
{
	remove_while_busy(_metadata, self, PARENT "/../remove", "1");
	let_go(self);
	ASSERT_EQ(0, write_file("/sys/bus/pci/rescan", "1"));
	expect_a_working_device(_metadata, self);
}

HET_TEST(rmmod_waits_for_files_but_not_for_jobs)
{
	ASSERT_EQ(0, keep_busy(&self->c));
	ASSERT_EQ(-1, syscall(SYS_delete_module, "het", O_NONBLOCK));
	EXPECT_EQ(EWOULDBLOCK, errno);

	let_go(self);
	ASSERT_EQ(0, kill(local_devd(), SIGTERM));
	AWAIT(!syscall(SYS_delete_module, "het", O_NONBLOCK));
	EXPECT_EQ(-1, access("/dev/het-control", F_OK));

	ASSERT_EQ(0, syscall(SYS_finit_module, open("/run/vm/modules/het.ko", O_RDONLY), "", 0));
	expect_a_working_device(_metadata, self);
}

TEST_HARNESS_MAIN
