/* SPDX-License-Identifier: MIT */
/* The keys and values of the monitor's maps, for the BPF programs and for their readers. */
#ifndef HET_BPF_MAPS_H
#define HET_BPF_MAPS_H

#include "het_counters.h"

/* A name ends with a zero, and is printable ASCII. A pid is of the first pid namespace. */

struct het_engine_key {
    char device[HET_DEVICE_NAME_SIZE];
};

struct het_process_key {
    __u32 pid;
    char device[HET_DEVICE_NAME_SIZE];
};

struct het_kernel_key {
    __u64 serial;
    __u32 pid;
    char device[HET_DEVICE_NAME_SIZE];
    char kernel[HET_KERNEL_NAME_SIZE + 4]; /* leaves no padding */
};

/* What the threads of a process have had of the host's cores, since its first counted work. */
struct het_cpu_use {
    char comm[16];
    __u64 running_ns;
    __u64 waiting_ns; /* for a core */
    __u64 switches;
    /* These stay 0 where the machine has no such perf event. */
    __u64 cycles;
    __u64 instructions;
    __u64 stalled_cycles;
};

/* The last three of those, in that order. */
#define HET_PERF_EVENTS 3
#define HET_MAX_CPUS 1024

#endif
