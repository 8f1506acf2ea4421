/* SPDX-License-Identifier: MIT */
/* What the work monitor counts, and how libhet tells it through the USDT probe het:batch. */
#ifndef _HET_COUNTERS_H_
#define _HET_COUNTERS_H_

#include <linux/types.h>

/* Bucket 0 counts times under 1 us, bucket N those under 2^N us, and the last all the rest. */
#define HET_BUCKETS 24
#define HET_DEVICE_NAME_SIZE 16
#define HET_KERNEL_NAME_SIZE 48

/**
 * struct het_counts - Totals, which only rise. All are of one type, and are added as an array.
 * @jobs_submitted: Launches that het.ko has accepted. Each ends as completed or as failed.
 * @jobs_completed: Jobs that have run. One that devices share counts on each.
 * @jobs_failed: Jobs that have failed on the device.
 * @busy_ns: Their run time, times the part of the device that they took.
 * @bytes_up: Copied to the device.
 * @bytes_down: Copied from it.
 * @up_ns: The time of the copies to it.
 * @down_ns: The time of the copies from it.
 * @copies_failed: In either direction.
 * @faults: Pieces of shared memory that het.ko has mirrored.
 * @interrupts: Of the device.
 * @resets: Of the device.
 * @queue_us: Launches, by their wait from being ready until they ran.
 * @run_us: Launches, by their run time.
 * @energy_uj: What an accel device has reported for launches and copies, above its idle power.
 */
struct het_counts {
	__u64 jobs_submitted;
	__u64 jobs_completed;
	__u64 jobs_failed;
	__u64 busy_ns;
	__u64 bytes_up;
	__u64 bytes_down;
	__u64 up_ns;
	__u64 down_ns;
	__u64 copies_failed;
	__u64 faults;
	__u64 interrupts;
	__u64 resets;
	__u64 queue_us[HET_BUCKETS];
	__u64 run_us[HET_BUCKETS];
	__u64 energy_uj;
};

/**
 * struct het_job_record - The one argument of het.ko's tracepoints for jobs points to this.
 * @minor: The N of accelN.
 * @pid: The process that submitted the job.
 * @op: An &enum het_op.
 * @error: Zero, or the positive errno that it failed with.
 * @context: The id of its context.
 * @queue: The number of its queue.
 * @seqno: Its place there.
 * @bytes: What a copy moves.
 * @submitted_ns: When the driver accepted it, on CLOCK_MONOTONIC.
 * @queued_ns: From then until the device got it.
 * @run_ns: The device time that it has taken.
 * @energy_uj: The energy that the device has reported for it.
 */
struct het_job_record {
	__u32 minor;
	__s32 pid;
	__u32 op;
	__s32 error;
	__u64 context;
	__u64 queue;
	__u64 seqno;
	__u64 bytes;
	__u64 submitted_ns;
	__u64 queued_ns;
	__u64 run_ns;
	__u64 energy_uj;
};

/* het.ko's tracepoints count the same work. */
#define HET_TALLY_IN_DRIVER 1U

/**
 * struct het_tally - The probe's one argument points to this. It is untrusted.
 * @size: Of this structure. A tally of another size is ignored.
 * @flags: HET_TALLY_ flags.
 * @serial: Tells the tallies of one process apart.
 * @device: Its name, padded with zeros.
 * @kernel: Likewise, cut to fit.
 * @counters: Since the context first saw the probe attached.
 */
struct het_tally {
	__u32 size;
	__u32 flags;
	__u64 serial;
	char device[HET_DEVICE_NAME_SIZE];
	char kernel[HET_KERNEL_NAME_SIZE];
	struct het_counts counters;
};

#endif
