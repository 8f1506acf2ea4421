/* SPDX-License-Identifier: MIT */
/* A device on the local transport that a test works by hand, one command at a time. */
#ifndef HET_MOCK_H
#define HET_MOCK_H

#include <poll.h>

#include "het_control.h"
#include "het_files.h"

#define MOCK_NAME	"selftest"
#define MOCK_FEATURES	(HET_FEATURE_POINTERS | HET_FEATURE_PREEMPT | HET_FEATURE_REGISTER)

struct server {
	int fd;
	int minor;
	__u64 epoch;
	size_t read, filled;
	char commands[2 * HET_MAX_COMMAND_SIZE];
};

static inline int server_attach(struct server *s, __u64 features)
{
	struct het_control_attach attach = { MOCK_NAME, { .version = HET_PROTOCOL_VERSION,
		.features = features, .description = "a\nmock\a" } };
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	*s = (struct server){ open("/dev/" HET_CONTROL_NAME, O_RDWR) };
	s->epoch = now.tv_sec * 1000000000 + now.tv_nsec;
	attach.hello.head.epoch = s->epoch;
	if (ioctl(s->fd, HET_CONTROL_ATTACH, &attach))
		return errno;
	s->minor = attach.minor;
	return 0;
}

static inline int server_remove(void)
{
	int fd = open("/dev/" HET_CONTROL_NAME, O_RDWR);
	int err = ioctl(fd, HET_CONTROL_REMOVE, &(struct het_control_remove){ MOCK_NAME });

	err = err ? errno : 0;
	close(fd);
	return err;
}

static inline bool has_command(struct server *s)
{
	return s->read < s->filled || poll(&(struct pollfd){ s->fd, POLLIN }, 1, 0);
}

/* Waits for one. Its op is UINT32_MAX if the driver has dropped the server. */
static inline struct het_command next_command(struct server *s)
{
	struct het_command *command;

	if (s->read == s->filled) {
		ssize_t size = read(s->fd, s->commands, sizeof(s->commands));

		if (size < 0)
			return (struct het_command){ .op = UINT32_MAX };
		s->read = 0;
		s->filled = size;
	}
	command = (void *)&s->commands[s->read];
	s->read += command->size;
	return *command;
}

static inline int send_bytes(struct server *s, const void *message, size_t size)
{
	return write(s->fd, message, size) < 0 ? errno : 0;
}

static inline int reply(struct server *s, __u64 id, __u32 error, __u64 run_ns)
{
	const size_t size = offsetof(struct het_msg_reply, text);
	struct het_msg_reply message = { { s->epoch, HET_MSG_REPLY, size }, id, run_ns, error };

	return send_bytes(s, &message, size);
}

static inline int progress(struct server *s, __u64 id, __u64 run_ns)
{
	struct het_msg_progress message = { { s->epoch, HET_MSG_PROGRESS, sizeof(message) }, id,
		run_ns };

	return send_bytes(s, &message, sizeof(message));
}

static inline int copy_window(struct server *s, __u64 id, __u32 access, __u64 offset, void *data,
			      __u64 size)
{
	struct het_control_copy copy = { id, 0, access, offset, size, 1, size, (uintptr_t)data };

	return ioctl(s->fd, HET_CONTROL_COPY, &copy) ? errno : 0;
}

#ifdef FIXTURE
FIXTURE(mock)
{
	struct server s;
	struct client c;
};

FIXTURE_SETUP(mock)
{
	/* In case a test before has died. */
	server_remove();
	ASSERT_EQ(0, server_attach(&self->s, MOCK_FEATURES));
	ASSERT_EQ(0, client_open(&self->c, self->s.minor));
}

FIXTURE_TEARDOWN(mock)
{
	server_remove();
}

#define MOCK_TEST(name)	TEST_F_TIMEOUT(mock, name, SLOW_TEST_S)

/* Gives the id of the next command, which must be there already and have this op. */
#define TAKE(name) ({							\
	struct het_command taken;					\
									\
	ASSERT_TRUE(has_command(&self->s));				\
	taken = next_command(&self->s);					\
	ASSERT_EQ(HET_OP_##name, taken.op);				\
	taken.id;							\
})
#endif

#endif
