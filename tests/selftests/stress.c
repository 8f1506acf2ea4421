// SPDX-License-Identifier: MIT
/*
 * Usage: stress SECONDS SEED
 * Processes that share files make random calls, some of them damaged, on both transports and on a
 * mock that answers at random. Meanwhile they are killed, their memory moves, devices are reset and
 * allocations fail. Whatever succeeds must be right, and afterwards nothing may be left.
 */
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "het_mock.h"
#include "het_uring.h"
#include "het_vgem.h"

#define WORKERS	4
#define NODES	3
#define SLOTS	3
#define ARENA	(64 * PAGE)
#define KMEMLEAK	"/sys/kernel/debug/kmemleak"

#define pick(n)		(rand() % (n))
#define ANY(...)	((__VA_ARGS__)[pick(ARRAY_SIZE((__VA_ARGS__)))])

/* Files that all workers have. The last is the mock's. */
static struct shared {
	struct node {
		struct client c;
		__u32 queues[SLOTS], handles[SLOTS];
	} nodes[NODES];
	atomic_ulong calls, accepted, checked, wrong;
} *shared;

static char *arena;
static struct io_uring ring;

/* Now and then, changes a byte to something small or huge. Addresses stay inside the process. */
static void *damaged(void *data, size_t size)
{
	if (!pick(12))
		((char *)data)[pick(size)] = pick(2) ? pick(4) : -1;
	return data;
}

static void submit_some(struct node *n)
{
	struct drm_het_alloc alloc = { pick(SLOTS), DRM_HET_TYPE_F32, 4, 1, ARENA / 4 };
	struct drm_het_copy plain = pointer_copy(pick(SLOTS), arena + pick(ARENA / 2),
						 1 + pick(ARENA / 8));
	struct drm_het_copy gem = row_copy(pick(SLOTS), &(struct buffer){ ANY(n->handles) }, ROW);
	struct drm_het_arg args[] = { f32_arg(1), view_arg(pick(SLOTS), 1, ROW),
		pointer_arg(arena + pick(ARENA / 2), ROW, 1 + pick(3)) };
	struct drm_het_launch axpy = { "axpy", MANY(args, 3) };
	struct drm_het_register own = { pick(SLOTS), DRM_HET_TYPE_F32, 4, 1, ARENA / 8,
		(uintptr_t)arena + 4 * pick(ARENA / 8) };
	struct drm_het_blit blit = { pick(SLOTS), pick(SLOTS), { 0, pick(ROW), 1, ROW } };
	struct drm_het_free unwanted = { pick(SLOTS) };
	struct drm_het_point earlier = n->c.last;
	const struct drm_het_job kinds[] = { NOP, JOB(ALLOC, alloc), JOB(UPLOAD, plain),
		JOB(DOWNLOAD, plain), JOB(UPLOAD, gem), JOB(DOWNLOAD, gem), JOB(LAUNCH, axpy),
		JOB(REGISTER, own), JOB(BLIT, blit), JOB(FREE, unwanted) };
	struct drm_het_job jobs[6];
	struct drm_het_submit batch = { ANY(n->queues), 0, n->c.info.epoch,
		MANY(jobs, 1 + pick(6)) };

	damaged(&alloc.type, 8);
	damaged(&plain.rect, sizeof(plain.rect));
	damaged(&gem.rect, sizeof(gem.rect));
	damaged(&own.type, 24);
	damaged(&blit, sizeof(blit));
	damaged(&axpy, sizeof(axpy));
	damaged(&args[1], sizeof(args[1]));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = ANY(kinds);
		jobs[i].flags = pick(8) ? 0 : DRM_HET_JOB_EVENT;
		jobs[i].waits = MANY(&earlier, !pick(12));
	}
	damaged(&jobs[0].flags, sizeof(jobs[0]) - sizeof(jobs[0].op));

	if (pick(2)) {
		call(&n->c, DRM_IOCTL_HET_SUBMIT, &batch);
	} else if (io_uring_sq_space_left(&ring)) {
		uring_add_batch(&ring, &n->c, &batch, 0);
		io_uring_submit(&ring);
		io_uring_cq_advance(&ring, io_uring_cq_ready(&ring));
	}
	if (batch.seqno) {
		n->c.last = (struct drm_het_point){ batch.queue, 0, batch.seqno };
		shared->accepted++;
	}
}

static void replace_buffer(struct node *n)
{
	struct node *from = &ANY(shared->nodes);
	struct drm_het_bo_create create = { PAGE << (pick(16) ? pick(3) : 9), pick(8) == 0 };
	int dma_buf = pick(3) ? -1 : export_buffer(from->c.fd, ANY(from->handles), DRM_RDWR);
	__u32 *slot = &ANY(n->handles);

	if (dma_buf >= 0)
		create.handle = import_buffer(n->c.fd, dma_buf);
	else
		call(&n->c, DRM_IOCTL_HET_BO_CREATE, &create);
	close(dma_buf);
	if (create.handle)
		call(&n->c, DRM_IOCTL_GEM_CLOSE, &(struct drm_gem_close){
			__atomic_exchange_n(slot, create.handle, __ATOMIC_RELAXED) });
}

/* In a context of its own, where nothing but a reset or a shortage can get in the way. */
static void check_a_round_trip(int minor)
{
	static float sent[6 * ROW], back[6 * ROW];
	struct client c;

	for (size_t i = 0; i < ARRAY_SIZE(sent); i++)
		sent[i] = rand();
	if (!client_open(&c, minor) && !alloc_f32(&c, 1, 1, 6 * ROW) &&
	    !upload(&c, 1, sent, 6 * ROW) && !download(&c, 1, back, 6 * ROW)) {
		shared->checked++;
		shared->wrong += !!memcmp(sent, back, sizeof(sent));
	}
	close(c.fd);
}

static void move_memory(void)
{
	static const int advice[] = { MADV_DONTNEED, MADV_FREE, MADV_PAGEOUT };
	char *part = arena + pick(32) * PAGE;
	unsigned long node = 1 << pick(2);
	size_t size = (1 + pick(32)) * PAGE;

	if (!pick(3))
		madvise(part, size, ANY(advice));
	else if (pick(2))
		syscall(SYS_mbind, part, size, 1 /* preferred */, &node, 64, 2 /* move */);
	else
		mmap(part, size, pick(8) ? PROT_READ | PROT_WRITE : PROT_READ,
		     MAP_FIXED | MAP_ANONYMOUS | (pick(2) ? MAP_SHARED : MAP_PRIVATE), -1, 0);
}

static void step(struct node *n)
{
	struct drm_het_wait wait = { n->c.last };
	struct timespec now;
	char events[1024];

	switch (pick(16)) {
	case 0:
		destroy_queue(&n->c, __atomic_exchange_n(&ANY(n->queues),
							 queue_with(&n->c, pick(3) - 1, pick(300)),
							 __ATOMIC_RELAXED));
		/* Also those whose makers were killed before they could tell. */
		destroy_queue(&n->c, ANY(n->queues) - pick(16 * DRM_HET_MAX_QUEUES) - 1);
		break;
	case 1:
		return replace_buffer(n);
	case 2:
		cancel(&n->c, n->c.last);
		break;
	case 3:
	case 4:
		clock_gettime(CLOCK_MONOTONIC, &now);
		wait.deadline_ns = now.tv_sec * 1000000000 + now.tv_nsec + 20000000;
		call(&n->c, DRM_IOCTL_HET_WAIT, damaged(&wait, sizeof(wait.job)));
		break;
	case 5:
		call(&n->c, DRM_IOCTL_HET_INFO, &n->c.info);
		call(&n->c, DRM_IOCTL_HET_SET_SHARE,
		     &(struct drm_het_set_share){ 0, pick(2) * getpid(), pick(3) - 1, pick(999) });
		read(n->c.fd, events, sizeof(events));
		break;
	case 6:
		return check_a_round_trip(shared->nodes[pick(NODES - 1)].c.minor);
	case 7:
	case 8:
		return move_memory();
	default:
		return submit_some(n);
	}
}

static void work(void)
{
	int fail_nth = open("/proc/thread-self/fail-nth", O_WRONLY);

	arena = anonymous(ARENA, MAP_PRIVATE);
	io_uring_queue_init(64, &ring, 0);
	for (;; shared->calls++) {
		if (!pick(20))
			dprintf(fail_nth, "%d", 1 + pick(20));
		step(&ANY(shared->nodes));
	}
}

/* Writes to the pages of a few registered memories, whether or not they have been freed. */
static void keep_using(struct server *s, __u64 id)
{
	static char *mapped[4];
	char **slot = &ANY(mapped);
	int fd = ioctl(s->fd, HET_CONTROL_PAGES, &(struct het_control_pages){ id });

	if (*slot) {
		**slot = 1;
		munmap(*slot, PAGE);
	}
	*slot = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (*slot == MAP_FAILED)
		*slot = NULL;
	close(fd);
}

static void misbehave(void)
{
	static struct server s;
	static char data[ARENA];
	__u64 ids[8] = {};

	while (server_attach(&s, MOCK_FEATURES))
		close(s.fd);
	for (;;) {
		struct het_command command = next_command(&s);
		__u64 *id = &ANY(ids);
		struct het_control_copy copy = { *id, pick(2) * 2, 1 + pick(2), pick(PAGE / 2),
			1 + pick(PAGE / 2), 1 + pick(2), PAGE, (uintptr_t)data, PAGE };
		struct het_msg_reply message = { { s.epoch, HET_MSG_REPLY, 48 }, *id, rand(),
			pick(8) ? 0 : pick(600), .text = "no" };

		if (command.op == UINT32_MAX)
			_exit(0);
		if (command.op == HET_OP_CANCEL)
			reply(&s, command.id, ECANCELED, 0);
		if (command.op >= HET_OP_MAP && command.op <= HET_OP_RESUME)
			continue;
		if (command.op == HET_OP_REGISTER)
			keep_using(&s, command.id);
		ioctl(s.fd, HET_CONTROL_COPY, damaged(&copy, offsetof(typeof(copy), data)));
		progress(&s, command.id, rand());
		if (*id)
			send_bytes(&s, pick(20) ? &message : damaged(&message, 48), 48);
		*id = command.id;
	}
}

static pid_t spawn(void (*body)(void))
{
	unsigned int seed = rand();
	pid_t pid = fork();

	if (pid < 0)
		ksft_exit_fail_perror("fork");
	if (!pid) {
		srand(seed);
		body();
	}
	return pid;
}

static void end(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void storm(int seconds)
{
	time_t stop = time(NULL) + seconds;
	pid_t children[WORKERS + 1];
	int i;

	for (i = 0; i <= WORKERS; i++)
		children[i] = spawn(i < WORKERS ? work : misbehave);
	while (time(NULL) < stop || !shared->checked) {
		usleep(400000);
		i = pick(WORKERS + 1);
		end(children[i]);
		children[i] = spawn(i < WORKERS ? work : misbehave);
		if (!pick(12))
			write_sysfs(&ANY(shared->nodes).c, "reset", "1");
		/* Runs the shrinker. */
		if (!pick(12))
			write_file("/proc/sys/vm/drop_caches", "2");
	}
	for (i = 0; i <= WORKERS; i++)
		end(children[i]);
}

/* An object has to stay unreferenced and unchanged for two scans, and five seconds. */
static void look_for_leaks(void)
{
	char report[4096] = "";

	if (access(KMEMLEAK, W_OK)) {
		ksft_test_result_code(KSFT_SKIP, "stress.no_leak", "this kernel has no kmemleak");
		return;
	}
	for (int scan = 0; scan < 2; scan++) {
		sleep(5);
		if (write_file(KMEMLEAK, "scan"))
			ksft_exit_fail_msg("kmemleak has turned itself off\n");
	}
	if (read(open(KMEMLEAK, O_RDONLY), report, sizeof(report) - 1))
		ksft_print_msg("%s\n", report);
	ksft_test_result(!*report, "stress.no_leak\n");
}

int main(int argc, char **argv)
{
	struct server s;
	struct client c;
	bool working = true;

	if (argc != 3)
		ksft_exit_fail_msg("usage: stress SECONDS SEED\n");
	ksft_print_header();
	ksft_set_plan(3);
	srand(atoi(argv[2]));
	inject_quietly();

	shared = anonymous(sizeof(*shared), MAP_SHARED);
	server_attach(&s, 0);
	close(s.fd);
	for (int i = 0; i < NODES; i++) {
		struct node *n = &shared->nodes[i];

		if (client_open(&n->c, i == 2 ? s.minor : minor_of(i ? LOCAL_NODE : PCI_NODE)))
			ksft_exit_fail_perror("open");
		fcntl(n->c.fd, F_SETFL, O_NONBLOCK);
		n->queues[0] = n->c.queue;
	}

	storm(atoi(argv[1]));
	ksft_print_msg("%lu steps, %lu batches accepted, %lu round trips checked\n", shared->calls,
		       shared->accepted, shared->checked);
	ksft_test_result(shared->accepted && !shared->wrong, "stress.no_wrong_result\n");

	/* All first, since each may have imported another's buffers. */
	for (int i = 0; i < NODES; i++)
		close(shared->nodes[i].c.fd);
	for (int i = 0; i < NODES; i++) {
		struct client *old = &shared->nodes[i].c;

		AWAIT(!counter(old, "resident_bytes"));
		if (i < 2) {
			working &= !client_open(&c, old->minor) && !await_device(&c) &&
				   !run(&c, NOP);
			close(c.fd);
		}
	}
	ksft_test_result(working && !server_remove(), "stress.devices_work_and_are_empty\n");
	look_for_leaks();
	ksft_finished();
}
