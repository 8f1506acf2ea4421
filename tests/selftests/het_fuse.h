/* SPDX-License-Identifier: MIT */
/* A FUSE file system with one file, whose server never answers a read. */
#ifndef HET_FUSE_H
#define HET_FUSE_H

#include <linux/fuse.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "het_client.h"

#define FUSE_FOLDER	"/run/stalled"

struct stalled_file {
	pid_t server;
	int reads;	/* gives a byte for each read that the server has left waiting */
	void *data;	/* a mapping of the file's one page */
};

static inline void fuse_answer(int fuse, __u64 unique, int error, const void *body, size_t size)
{
	struct fuse_out_header head = { sizeof(head) + size, -error, unique };

	writev(fuse, (struct iovec[]){ { &head, sizeof(head) }, { (void *)body, size } }, 2);
}

static inline void fuse_serve(int fuse, int reads)
{
	static __u64 space[FUSE_MIN_READ_BUFFER];
	const struct fuse_in_header *in = (void *)space;
	struct fuse_init_out init = { FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION };
	struct fuse_entry_out entry = { 2, .entry_valid = 1000, .attr_valid = 1000,
		.attr = { .ino = 2, .size = PAGE, .mode = S_IFREG | 0444, .nlink = 1 } };
	struct fuse_open_out opened = {};

	while (read(fuse, space, sizeof(space)) > 0) {
		if (in->opcode == FUSE_INIT)
			fuse_answer(fuse, in->unique, 0, &init, sizeof(init));
		else if (in->opcode == FUSE_LOOKUP)
			fuse_answer(fuse, in->unique, 0, &entry, sizeof(entry));
		else if (in->opcode == FUSE_OPEN)
			fuse_answer(fuse, in->unique, 0, &opened, sizeof(opened));
		else if (in->opcode == FUSE_READ)
			write(reads, "r", 1);
		else
			fuse_answer(fuse, in->unique, EOPNOTSUPP, NULL, 0);
	}
	_exit(0);
}

static inline int stalled_file_open(struct stalled_file *file)
{
	int fuse = open("/dev/fuse", O_RDWR), ends[2], fd;
	char options[64];

	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", fuse);
	mkdir(FUSE_FOLDER, 0755);
	if (fuse < 0 || pipe(ends) || mount("stalled", FUSE_FOLDER, "fuse", 0, options))
		return errno;
	file->server = fork();
	if (!file->server)
		fuse_serve(fuse, ends[1]);
	close(fuse);
	file->reads = ends[0];
	fd = open(FUSE_FOLDER "/file", O_RDONLY);
	file->data = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return file->data == MAP_FAILED ? errno : 0;
}

/* The reads then fail. */
static inline void stalled_file_close(struct stalled_file *file)
{
	kill(file->server, SIGKILL);
	waitpid(file->server, NULL, 0);
	umount2(FUSE_FOLDER, MNT_DETACH);
}

#endif
