/* SPDX-License-Identifier: MIT */
/* The maps, and what all of the monitor's programs do with them. */
#ifndef HET_BPF_COMMON_H
#define HET_BPF_COMMON_H

#include "maps.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

/* The kernel lets only programs with a GPL-compatible licence read its structures. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define HET_MAP(name, kind, entries, key_type, value_type)                                         \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, entries);                                                              \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")

/* Only the driver's tracepoints write to the first, by the N of accelN. */
HET_MAP(het_devices, BPF_MAP_TYPE_HASH, 256, __u32, struct het_counts);
HET_MAP(het_engines, BPF_MAP_TYPE_LRU_HASH, 512, struct het_engine_key, struct het_counts);
HET_MAP(het_processes, BPF_MAP_TYPE_LRU_HASH, 4096, struct het_process_key, struct het_counts);
HET_MAP(het_kernels, BPF_MAP_TYPE_LRU_HASH, 8192, struct het_kernel_key, struct het_counts);
/* Only het-schedd writes to this one. */
HET_MAP(het_programs, BPF_MAP_TYPE_LRU_HASH, 4096, struct het_process_key, struct het_program_use);

/* Too large for the stack. */
static const struct het_counts zeros;

static __always_inline void *find_or_add(void *map, const void *key) {
    void *value = bpf_map_lookup_elem(map, key);
    if (value) {
        return value;
    }
    bpf_map_update_elem(map, key, &zeros, BPF_NOEXIST);
    return bpf_map_lookup_elem(map, key);
}

#endif
