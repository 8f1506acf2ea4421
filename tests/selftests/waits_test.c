// SPDX-License-Identifier: MIT
/* The ways to wait besides the ioctl: io_uring, poll, the status pages and sync files. */
#include <poll.h>

#include "het_test.h"
#include "het_uring.h"
#include "het_vgem.h"

#define BATCH(array)	((struct drm_het_submit){ self->c.queue, 0, self->c.info.epoch, array })

HET_TEST(uring_runs_a_batch_and_gives_its_first_error)
{
	struct drm_het_launch nonesuch = { "nonesuch" };
	struct drm_het_copy unknown = row_copy(9, &self->b, ROW);
	struct drm_het_job jobs[] = { JOB(UPLOAD, self->copy), JOB(UPLOAD, unknown), NOP };
	struct drm_het_submit batch = BATCH(MANY(jobs, 1));
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(8, &ring, IORING_SETUP_CQE32));
	uring_add_batch(&ring, &self->c, &batch, 7);
	cqe = uring_next(&ring);
	EXPECT_EQ(7, cqe->user_data);
	EXPECT_EQ(0, cqe->res);
	EXPECT_EQ(self->c.last.seqno + 1, batch.seqno);
	self->c.last.seqno++;
	ASSERT_EQ(0, outcome(&self->c, self->c.last));
	EXPECT_GT(self->c.result.run_ns, 0);
	EXPECT_EQ(self->c.result.run_ns, cqe->big_cqe[0]);

	batch.jobs.count = 3;
	uring_add_batch(&ring, &self->c, &batch, 0);
	EXPECT_EQ(-ENOENT, uring_next(&ring)->res);
	self->c.last.seqno = batch.seqno;
	uring_add(&ring, &self->c, DRM_HET_URING_WAIT, &self->c.last, 0);
	EXPECT_EQ(0, uring_next(&ring)->res);

	ASSERT_EQ(0, submit(&self->c, JOB(LAUNCH, nonesuch)));
	uring_add(&ring, &self->c, DRM_HET_URING_WAIT, &self->c.last, 0)->flags = IOSQE_ASYNC;
	EXPECT_EQ(-outcome(&self->c, self->c.last), uring_next(&ring)->res);
}

/* Neither is done on the submitter's thread, and no batch is deferred and passed by another. */
HET_TEST(uring_takes_a_first_pointer_and_an_evicted_buffer_without_waiting)
{
	float sent[ROW] = { 7 };
	struct drm_het_copy plain = pointer_copy(1, sent, ROW);
	struct drm_het_job jobs[] = { JOB(UPLOAD, plain), JOB(DOWNLOAD, self->copy) };
	struct drm_het_submit first = BATCH(ONE(jobs[0])), second = BATCH(ONE(jobs[1]));
	struct io_uring ring;

	while (counter(&self->c, "resident_bytes"))
		ASSERT_EQ(0, write_file("/proc/sys/vm/drop_caches", "2"));
	ASSERT_EQ(0, io_uring_queue_init(8, &ring, 0));
	uring_add_batch(&ring, &self->c, &first, 0);
	uring_add_batch(&ring, &self->c, &second, 0);
	ASSERT_EQ(2, io_uring_submit(&ring));
	EXPECT_EQ(self->c.last.seqno + 2, second.seqno);
	EXPECT_EQ(0, uring_next(&ring)->res);
	EXPECT_EQ(0, uring_next(&ring)->res);
	EXPECT_EQ(7, self->b.data[0]);
}

HET_TEST(uring_refusals)
{
	struct drm_het_submit batch = BATCH(ONE(NOP));
	struct drm_het_uring_submit where = { 8, sizeof(batch) };
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(8, &ring, 0));
	uring_add(&ring, &self->c, 99, &where, 0);
	EXPECT_EQ(-ENOTTY, uring_next(&ring)->res);
	uring_add(&ring, &self->c, DRM_HET_URING_SUBMIT, &where, 0);
	EXPECT_EQ(-EFAULT, uring_next(&ring)->res);

	batch.epoch++;
	batch.seqno = 5;
	uring_add_batch(&ring, &self->c, &batch, 0);
	EXPECT_EQ(-ECONNRESET, uring_next(&ring)->res);
	EXPECT_EQ(0, batch.seqno);
}

HET_TEST(cancel_racing_with_completion_gives_one_cqe)
{
	struct drm_het_submit batch = BATCH(ONE(NOP));
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(8, &ring, 0));
	for (int round = 0; round < 300; round++) {
		uring_add_batch(&ring, &self->c, &batch, round);
		ASSERT_EQ(1, io_uring_submit(&ring));
		for (int spin = round % 30; spin; spin--)
			getppid();
		self->c.last.seqno = batch.seqno;
		ASSERT_EQ(0, cancel(&self->c, self->c.last));

		cqe = uring_next(&ring);
		ASSERT_EQ(round, cqe->user_data);
		ASSERT_TRUE(cqe->res == 0 || cqe->res == -ECANCELED);
		ASSERT_EQ(-cqe->res, outcome(&self->c, self->c.last));
	}
	ASSERT_EQ(0, run(&self->c, NOP));
	EXPECT_EQ(-EAGAIN, io_uring_peek_cqe(&ring, &cqe));
}

/* A process can't finish exiting until its commands have completed or been taken back. */
HET_TEST(a_ring_can_go_before_its_jobs)
{
	struct drm_het_submit batch = BATCH(ONE(NOP));
	struct drm_het_point gated;
	struct io_uring ring;
	struct vgem gate;
	int status;

	batch.queue = new_queue(&self->c);
	for (int round = 0; round < 8; round++) {
		ASSERT_EQ(0, gate_close(&gate));
		ASSERT_EQ(0, submit(&self->c, behind(&gate, NOP)));
		gated = self->c.last;
		if (!fork()) {
			io_uring_queue_init(16, &ring, 0);
			uring_add(&ring, &self->c, DRM_HET_URING_WAIT, &gated, 0);
			for (int i = 0; i < 8; i++)
				uring_add_batch(&ring, &self->c, &batch, 0);
			_exit(io_uring_submit(&ring));
		}
		ASSERT_GT(wait(&status), 0);
		EXPECT_EQ(W_EXITCODE(9, 0), status);
		EXPECT_FALSE(has_ended(&self->c, gated));
		ASSERT_EQ(0, gate_open(&gate));
		EXPECT_EQ(0, outcome(&self->c, gated));
	}
	EXPECT_EQ(0, outcome(&self->c, (struct drm_het_point){ batch.queue, 0, 64 }));
}

HET_TEST(poll_and_read_report_marked_jobs)
{
	struct pollfd file = { self->c.fd, POLLIN };
	struct drm_het_free unknown = { 9 };
	struct drm_het_job job = JOB(FREE, unknown);
	struct drm_het_event events[2];

	ASSERT_EQ(0, run(&self->c, NOP));
	EXPECT_EQ(0, poll(&file, 1, 0));

	job.flags = DRM_HET_JOB_EVENT;
	ASSERT_EQ(0, submit(&self->c, job));
	ASSERT_EQ(1, poll(&file, 1, -1));
	ASSERT_EQ(sizeof(events[0]), read(self->c.fd, events, sizeof(events)));
	EXPECT_EQ(DRM_HET_EVENT_JOB, events[0].base.type);
	EXPECT_EQ(self->c.queue, events[0].queue);
	EXPECT_EQ(self->c.last.seqno, events[0].seqno);
	EXPECT_EQ(ENOENT, events[0].error);
	EXPECT_EQ(0, poll(&file, 1, 0));
}

HET_TEST(the_status_pages_follow_the_jobs_and_stay_read_only)
{
	const size_t size = sizeof(struct drm_het_status);
	struct drm_het_status *status = mmap(NULL, size, PROT_READ, MAP_SHARED, self->c.fd, 0);
	struct drm_het_queue_create create = {};
	struct drm_het_queue_status *queue;
	struct drm_het_free unknown = { 9 };

	ASSERT_NE(MAP_FAILED, status);
	EXPECT_EQ(self->c.info.epoch, status->epoch);
	ASSERT_EQ(0, call(&self->c, DRM_IOCTL_HET_QUEUE_CREATE, &create));
	self->c.queue = create.queue;
	queue = &status->queues[create.slot];
	ASSERT_EQ(0, submit(&self->c, JOB(UPLOAD, self->copy)));
	ASSERT_EQ(0, submit(&self->c, JOB(FREE, unknown)));
	AWAIT(__atomic_load_n(&queue->ended, __ATOMIC_ACQUIRE) == 2);
	EXPECT_EQ(0, queue->results[1].error);
	EXPECT_GT(queue->results[1].run_ns, 0);
	EXPECT_EQ(ENOENT, queue->results[2].error);

	EXPECT_EQ(-1, mprotect(status, PAGE, PROT_READ | PROT_WRITE));
	EXPECT_EQ(EACCES, errno);
	EXPECT_EQ(-1, pwrite(open("/proc/self/mem", O_RDWR), "x", 1, (uintptr_t)status));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, self->c.fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, self->c.fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size + PAGE, PROT_READ, MAP_SHARED, self->c.fd, 0));
}

HET_TEST(a_sync_file_holds_back_only_its_queue)
{
	struct drm_het_job bad = { .flags = DRM_HET_JOB_SYNC_FILE, .sync_file = self->c.fd };
	struct drm_het_point gated;
	struct vgem gate;

	EXPECT_EQ(EBADF, submit(&self->c, bad));
	ASSERT_EQ(0, gate_close(&gate));
	ASSERT_EQ(0, submit(&self->c, behind(&gate, NOP)));
	gated = self->c.last;

	self->c.queue = new_queue(&self->c);
	ASSERT_EQ(0, run(&self->c, NOP));
	EXPECT_FALSE(has_ended(&self->c, gated));
	ASSERT_EQ(0, gate_open(&gate));
	EXPECT_EQ(0, outcome(&self->c, gated));
	EXPECT_EQ(0, run(&self->c, behind(&gate, NOP)));
}

TEST_HARNESS_MAIN
