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

/* het-schedd's account of a process on a device. Its pids are of the daemon's namespace. */
struct het_program_use {
    char name[16];
    __u32 program;  /* the first process of its `het exec`, or 0 */
    __u32 governed; /* 0: only its name and memory are known */
    __u64 launches;
    __u64 busy_ns;
    __u64 memory_bytes;
    __u64 energy_uj;
    /* These two are of the whole process, and the same for each of its devices. */
    __u64 cpu_ns;
    __u64 cpu_energy_uj;
};

#endif
