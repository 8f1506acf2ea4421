// SPDX-License-Identifier: MIT
// Counts what passes the tracepoints of het.ko.
#include "counters.h"
#include "het_device.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

// The kernel lets only programs with a GPL-compatible licence read its structures.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

// The fields that are read here. libbpf finds their offsets in the loaded module's BTF.
struct het_device {
    __u32 minor;
} __attribute__((preserve_access_index));

struct het_job {
    struct het_device *hdev;
    __u32 op;
    int error;
    __u64 bytes;
    __u64 run_ns;
} __attribute__((preserve_access_index));

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 256);
    __type(key, __u32);
    __type(value, struct het_counters);
} het_devices SEC(".maps");

static struct het_counters *counters_of(const struct het_device *hdev) {
    const __u32 minor = hdev->minor;
    struct het_counters *counters = bpf_map_lookup_elem(&het_devices, &minor);
    if (counters) {
        return counters;
    }
    const struct het_counters zero = {};
    bpf_map_update_elem(&het_devices, &minor, &zero, BPF_NOEXIST);
    return bpf_map_lookup_elem(&het_devices, &minor);
}

SEC("tp_btf/het_job_submit")
int BPF_PROG(het_on_submit, const struct het_job *job) {
    struct het_counters *counters = job ? counters_of(job->hdev) : NULL;
    if (counters && job->op == HET_OP_LAUNCH) {
        __sync_fetch_and_add(&counters->jobs_submitted, 1);
    }
    return 0;
}

SEC("tp_btf/het_job_done")
int BPF_PROG(het_on_done, const struct het_job *job) {
    struct het_counters *counters = job ? counters_of(job->hdev) : NULL;
    if (!counters) {
        return 0;
    }
    if (job->op == HET_OP_LAUNCH) {
        __sync_fetch_and_add(job->error ? &counters->jobs_failed : &counters->jobs_completed, 1);
        __sync_fetch_and_add(&counters->busy_ns, job->run_ns);
    } else if (job->op == HET_OP_UPLOAD) {
        __sync_fetch_and_add(job->error ? &counters->copies_failed : &counters->bytes_up,
                             job->error ? 1 : job->bytes);
    } else if (job->op == HET_OP_DOWNLOAD) {
        __sync_fetch_and_add(job->error ? &counters->copies_failed : &counters->bytes_down,
                             job->error ? 1 : job->bytes);
    }
    return 0;
}

SEC("tp_btf/het_irq")
int BPF_PROG(het_on_irq, const struct het_device *hdev) {
    struct het_counters *counters = hdev ? counters_of(hdev) : NULL;
    if (counters) {
        __sync_fetch_and_add(&counters->interrupts, 1);
    }
    return 0;
}
