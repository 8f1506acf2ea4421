// SPDX-License-Identifier: MIT
/* The device and the module go away under their users. Needs a guest with one device. */
#include <libgen.h>
#include <limits.h>
#include <sys/syscall.h>

#include "het_test.h"

#define DRIVER	"/sys/bus/virtio/drivers/het/"
#define PARENT	"/sys/class/accel/accel0/device"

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
	EXPECT_EQ(-1, access(NODE, F_OK));
}

/* Lets go of the old device, whose number the new one can then have. */
static void let_go(FIXTURE_DATA(het) * self)
{
	munmap(self->b.data, PAGE);
	close(self->c.fd);
}

static void expect_a_working_device(struct __test_metadata *_metadata, FIXTURE_DATA(het) * self)
{
	het_setup(_metadata, self, NULL);
	EXPECT_EQ(0, run(&self->c, JOB(UPLOAD, self->copy)));
}

HET_TEST(unbind_with_files_open)
{
	char path[PATH_MAX];

	ASSERT_NE(NULL, realpath(PARENT, path));
	self->b.data[0] = 3;
	remove_while_busy(_metadata, self, DRIVER "unbind", basename(path));
	EXPECT_EQ(3, self->b.data[0]);

	let_go(self);
	ASSERT_EQ(0, write_file(DRIVER "bind", basename(path)));
	expect_a_working_device(_metadata, self);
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
	ASSERT_EQ(0, syscall(SYS_delete_module, "het", O_NONBLOCK));
	EXPECT_EQ(-1, access(NODE, F_OK));

	ASSERT_EQ(0, syscall(SYS_finit_module, open("/run/vm/modules/het.ko", O_RDONLY), "", 0));
	expect_a_working_device(_metadata, self);
}

TEST_HARNESS_MAIN
