// SPDX-License-Identifier: MIT
/* Clients' own kernels, from end to end. Compiling under emulation would take minutes. */
#define ONLY_PCI
#include "het_test.h"

static const char source[] =
	"kernel void add(global float *x, float4 v) { x[get_global_id(0)] += v.z; }\n"
	"kernel void both(global volatile float *a, global volatile float *b) {\n"
	"    a[1] += 1; b[0] *= 2; a[0] = b[1];\n"
	"}\n"
	"kernel void spin(global volatile float *x) { while (x[0] > -1e30f) {} }\n";

static int load(struct client *c, const char *entry)
{
	struct drm_het_load params = { 1, .offset = (uintptr_t)source, .size = strlen(source) };

	snprintf(params.entry, sizeof(params.entry), "%s", entry);
	return run(c, JOB(LOAD, params));
}

HET_TEST(an_endless_kernel_times_out_and_harms_no_other_context)
{
	float v[4] = { 1, 2, 3, 4 }, x[8] = { [7] = 1 };
	struct drm_het_arg memory = view_arg(1, 1, ROW), args[] = {
		pointer_arg(x, 8, DRM_HET_ACCESS_READ | DRM_HET_ACCESS_WRITE),
		{ DRM_HET_ARG_DATA, .element_size = sizeof(v) } };
	struct drm_het_launch spin = { "", ONE(memory), .program = 1 };
	struct drm_het_launch add = { "", MANY(args, 2), .program = 1, .range = { 8 }, .dims = 1,
		.data_size = sizeof(v), .data = (uintptr_t)v };
	long long resets = counter(&self->c, "resets");
	struct client other;

	ASSERT_EQ(0, client_open(&other, self->c.minor));
	ASSERT_EQ(0, load(&other, "add"));
	ASSERT_EQ(0, load(&self->c, "spin"));
	ASSERT_EQ(0, submit_to(&self->c, queue_with(&self->c, 0, 1500), ONE(JOB(LAUNCH, spin))));

	EXPECT_EQ(0, run(&other, JOB(LAUNCH, add)));
	EXPECT_EQ(ETIMEDOUT, outcome(&self->c, self->c.last));
	EXPECT_EQ(0, run(&other, JOB(LAUNCH, add)));
	EXPECT_EQ(7, x[7]);
	EXPECT_EQ(resets, counter(&self->c, "resets"));
}

HET_TEST(pointers_that_overlap_see_each_others_writes)
{
	const __u32 access = DRM_HET_ACCESS_READ | DRM_HET_ACCESS_WRITE;
	float x[5] = { 1, 2, 3, 4, 5 };
	struct drm_het_arg args[] = { pointer_arg(x, 4, access), pointer_arg(x + 1, 4, access) };
	struct drm_het_launch both = { "", MANY(args, 2), .program = 1 };

	ASSERT_EQ(0, load(&self->c, "both"));
	ASSERT_EQ(0, run(&self->c, JOB(LAUNCH, both)));
	EXPECT_EQ(0, memcmp(x, (float[]){ 3, 6, 3, 4, 5 }, sizeof(x)));

	args[1].view = (struct drm_het_rect){ 0, 0, 2, 2 };
	args[1].pitch = 2 * sizeof(float);
	EXPECT_EQ(EINVAL, run(&self->c, JOB(LAUNCH, both)));
	EXPECT_NE(NULL, strstr(self->c.result.text, "overlap"));
}

TEST_HARNESS_MAIN
