// SPDX-License-Identifier: MIT
/*
 * For `make bench`: prints the 99th percentile of a null job's round trip, in seconds, by turns on
 * an idle machine and beside each disturbance that isolation_test.c checks.
 */
#include <stdatomic.h>

#include "het_fuse.h"
#include "het_files.h"
#include "het_vgem.h"

#define ROUNDS		3
#define SECONDS		1.5
#define MAX_SAMPLES	250000

#define MUST(call)	do { if (call) ksft_exit_fail_msg("%s failed\n", #call); } while (0)

/* Set by a disturbance once it is under way, and by the bystander once it has seen enough. */
static struct { atomic_bool begun, over; } *flags;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static bool goes_on(void)
{
	flags->begun = true;
	return !flags->over;
}

static void long_syrk(void)
{
	struct drm_het_arg args[] = { view_arg(1, 8192, 8192), view_arg(2, 8192, 8192) };
	struct drm_het_launch syrk = { "syrk", MANY(args, 2) };
	struct client c;

	MUST(client_open(&c, minor_of(PCI_NODE)));
	MUST(alloc_f32(&c, 1, 8192, 8192) ?: alloc_f32(&c, 2, 8192, 8192));
	for (int i = 0; i < 8; i++)
		MUST(submit(&c, JOB(LAUNCH, syrk)));
	AWAIT(!goes_on());
}

static void stalled_page(void)
{
	struct stalled_file file = {};
	struct drm_het_copy copy;
	struct client c;
	char byte;

	MUST(stalled_file_open(&file) ?: client_open(&c, minor_of(LOCAL_NODE)));
	copy = pointer_copy(1, file.data, ROW);
	MUST(alloc_f32(&c, 1, 1, ROW) ?: submit(&c, JOB(UPLOAD, copy)));
	MUST(read(file.reads, &byte, 1) != 1);
	AWAIT(!goes_on());
	stalled_file_close(&file);
}

static void copies(void)
{
	struct drm_het_copy copy[2];
	struct client c[2];
	struct buffer b;

	for (int i = 0; i < 2; i++) {
		MUST(client_open(&c[i], minor_of(PCI_NODE)));
		MUST(buffer_create(&c[i], &b, 64 * MIB, 0));
		copy[i] = row_copy(1, &b, 16 * MIB);
		MUST(alloc_f32(&c[i], 1, 1, 16 * MIB) ?: run(&c[i], JOB(UPLOAD, copy[i])));
	}
	do {
		for (int i = 0; i < 2; i++)
			AWAIT(submit(&c[i], JOB(UPLOAD, copy[i])) == EBUSY);
		MUST(buffer_create(&c[0], &b, PAGE, 0) ?: buffer_destroy(&c[0], &b));
		usleep(50000);
	} while (goes_on());
}

static void resets(void)
{
	struct client c;

	MUST(client_open(&c, minor_of(PCI_NODE)));
	do {
		c.queue = new_queue(&c);
		MUST(keep_busy(&c));
		usleep(200000);
		for (int i = 0; i < 2; i++)
			MUST(write_sysfs(&c, "reset", "1") ?: await_device(&c));
		MUST(destroy_queue(&c, c.queue));
	} while (goes_on());
}

static void cancels(void)
{
	struct drm_het_point first, before;
	struct drm_het_job link = NOP;
	__u32 queues[DRM_HET_MAX_QUEUES - 1];
	struct client c;

	MUST(client_open(&c, minor_of(PCI_NODE)));
	for (size_t i = 0; i < ARRAY_SIZE(queues); i++)
		queues[i] = new_queue(&c);
	link.waits = ONE(before);
	do {
		struct vgem gate;

		MUST(gate_close(&gate) ?: submit(&c, behind(&gate, NOP)));
		first = c.last;
		for (int i = 1; i < DRM_HET_MAX_PENDING; i++) {
			before = c.last;
			MUST(submit_to(&c, queues[i % ARRAY_SIZE(queues)], ONE(link)));
		}
		MUST(cancel(&c, first) ?: outcome(&c, c.last) != ECANCELED);
		usleep(200000);
	} while (goes_on());
}

static int compare(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

static void measure(struct client *c, const char *name, bool disturbed)
{
	static double times[MAX_SAMPLES];
	double last = now(), end = last + SECONDS;
	size_t count = 0;

	for (; last < end && count < MAX_SAMPLES; last += times[count++]) {
		MUST(run(c, NOP));
		times[count] = now() - last;
	}
	qsort(times, count, sizeof(*times), compare);
	printf("%s%s %g\n", name, disturbed ? "" : ".idle", times[count * 99 / 100]);
	if (disturbed)
		printf("%s.worst %g\n", name, times[count - 1]);
	fflush(stdout);
}

static void beside(const char *name, void (*disturb)(void), const char *node)
{
	struct client c;
	int status;

	MUST(client_open(&c, minor_of(node)) ?: await_device(&c));
	for (int round = 0; round < ROUNDS; round++) {
		/* What the last disturbance has cancelled takes a moment to end. */
		usleep(300000);
		measure(&c, name, false);
		flags->begun = false;
		flags->over = false;
		if (!fork()) {
			disturb();
			_exit(0);
		}
		AWAIT(flags->begun || waitpid(-1, NULL, WNOHANG));
		measure(&c, name, true);
		flags->over = true;
		MUST(wait(&status) < 0 || status);
	}
	close(c.fd);
}

int main(void)
{
	flags = anonymous(sizeof(*flags), MAP_SHARED);
	beside("syrk", long_syrk, PCI_NODE);
	beside("fuse", stalled_page, LOCAL_NODE);
	beside("copies", copies, PCI_NODE);
	beside("cancel", cancels, PCI_NODE);
	beside("resets", resets, LOCAL_NODE);
}
