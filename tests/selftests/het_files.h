/* SPDX-License-Identifier: MIT */
/* What the selftests read and write in sysfs, procfs and debugfs. */
#ifndef HET_FILES_H
#define HET_FILES_H

#include "het_client.h"

#define TRACING		"/sys/kernel/tracing/"

/* Writes to the first file that matches the pattern. */
static inline int write_file(const char *pattern, const char *text)
{
	glob_t found;
	int fd, err;

	if (glob(pattern, GLOB_NOCHECK, NULL, &found))
		return errno;
	fd = open(found.gl_pathv[0], O_WRONLY | O_TRUNC);
	err = fd < 0 || write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	globfree(&found);
	return err;
}

static inline int write_sysfs(const struct client *c, const char *name, const char *text)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/class/accel/accel%d/%s", c->minor, name);
	return write_file(path, text);
}

/* The number that follows `key` in a small file, or -1. */
static inline long long number_in(const char *path, const char *key)
{
	char text[8192] = "", *found;
	int fd = open(path, O_RDONLY);
	ssize_t size = read(fd, text, sizeof(text) - 1);

	close(fd);
	found = size > 0 ? strstr(text, key) : NULL;
	return found ? atoll(found + strlen(key)) : -1;
}

static inline long long counter(const struct client *c, const char *name)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/class/accel/accel%d/%s", c->minor, name);
	return number_in(path, "");
}

static inline bool is_addressed(const struct client *c, const char *how)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/class/accel/accel%d/addressing", c->minor);
	return number_in(path, how) >= 0;
}

/* Of the lines of the kernel's trace that have `text`: the sum of the numbers after `key`. */
static inline long long traced(const char *text, const char *key)
{
	FILE *trace = fopen(TRACING "trace", "r");
	long long sum = 0;
	char line[512];

	/* Without a key, it counts them. */
	while (fgets(line, sizeof(line), trace)) {
		if (strstr(line, text))
			sum += key ? atoll(strstr(line, key) + strlen(key)) : 1;
	}
	fclose(trace);
	return sum;
}

static inline long long usage(const struct client *c, const char *key)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", c->fd);
	return number_in(path, key);
}

/* Of this process's mappings. */
static inline long long swapped_kib(void)
{
	return number_in("/proc/self/smaps_rollup", "\nSwap:");
}

/* Lets fail-nth fail any allocation, and without a trace in the log. False if it can't. */
static inline bool inject_quietly(void)
{
	return !write_file("/sys/kernel/debug/failslab/ignore-gfp-wait", "0") &&
	       !write_file("/sys/kernel/debug/failslab/verbose", "0") &&
	       !write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "0") &&
	       !write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "0") &&
	       !write_file("/sys/kernel/debug/fail_page_alloc/min-order", "0") &&
	       !write_file("/sys/kernel/debug/fail_page_alloc/verbose", "0") &&
	       !write_file("/sys/kernel/debug/fail_usercopy/verbose", "0");
}

/* The process of the het-devd that tools/vm/run --local has started. */
static inline pid_t local_devd(void)
{
	pid_t pid = number_in("/run/het-devd.pid", "");

	if (pid <= 1)
		ksft_exit_fail_msg("needs tools/vm/run --local\n");
	return pid;
}

/* For what a worker does in its own time. The test's time limit ends a wait in vain. */
#define AWAIT(condition)	({ while (!(condition)) usleep(5000); })

/* Each busy wait needs this. With -icount, QEMU 7.2 starves other CPUs until this one pauses. */
#define cpu_relax()		__builtin_ia32_pause()

#endif
