/* SPDX-License-Identifier: MIT */
/* The layout of the probe's map, for the BPF programs and for their readers. */
#ifndef HET_BPF_COUNTERS_H
#define HET_BPF_COUNTERS_H

#include <linux/types.h>

/*
 * What one accel device has done since the probe was attached. The map `het_devices` holds one for
 * each device that has done anything, under the N of its /dev/accel/accelN.
 */
struct het_counters {
    __u64 jobs_submitted; /* kernel launches; each ends as completed or as failed */
    __u64 jobs_completed;
    __u64 jobs_failed;
    __u64 busy_ns; /* the launches' run time, as the device reports it */
    __u64 bytes_up;
    __u64 bytes_down;
    __u64 copies_failed;
    __u64 interrupts;
};

#endif
