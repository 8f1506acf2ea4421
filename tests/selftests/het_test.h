/* SPDX-License-Identifier: MIT */
/* The fixture of the tests that run on het-devd, once for each transport. */
#ifndef HET_TEST_H
#define HET_TEST_H

#include "het_files.h"
#include "kselftest_harness.h"

/* A client with a buffer of one page, and memory 1 of one row of that size. */
FIXTURE(het)
{
	struct client c;
	struct buffer b;
	struct drm_het_copy copy;
};

FIXTURE_VARIANT(het)
{
	const char *node;
	bool local;
};

FIXTURE_VARIANT_ADD(het, pci) { PCI_NODE };
#ifndef ONLY_PCI
FIXTURE_VARIANT_ADD(het, local) { LOCAL_NODE, true };
#endif

FIXTURE_SETUP(het)
{
	ASSERT_EQ(0, client_open(&self->c, minor_of(variant->node)));
	ASSERT_EQ(0, await_device(&self->c));
	ASSERT_EQ(0, buffer_create(&self->c, &self->b, PAGE, 0));
	ASSERT_EQ(0, alloc_f32(&self->c, 1, 1, ROW));
	self->copy = row_copy(1, &self->b, ROW);
}

FIXTURE_TEARDOWN(het)
{
	munmap(self->b.data, PAGE);
	close(self->c.fd);
}

#define HET_TEST(name)	TEST_F_TIMEOUT(het, name, SLOW_TEST_S)

#endif
