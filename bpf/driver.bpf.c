// SPDX-License-Identifier: MIT
// Counts what passes the tracepoints of het.ko, by device and by process.
#include "common.bpf.h"
#include "het_device.h"

// The fields that are read here. libbpf finds their offsets in the loaded module's BTF.
struct het_device {
    __u32 minor;
} __attribute__((preserve_access_index));

struct het_job {
    struct het_device *hdev;
    __u32 op;
    int error;
    int pid;
    __u64 bytes;
    __u64 run_ns;
    __u64 submitted_ns;
} __attribute__((preserve_access_index));

static __always_inline struct het_counts *of_device(const struct het_device *hdev) {
    const __u32 minor = hdev->minor;
    return find_or_add(&het_devices, &minor);
}

static __always_inline struct het_counts *of_process(const struct het_job *job) {
    struct het_process_key key = {.pid = job->pid, .device = "accel"};
    const __u32 minor = job->hdev->minor % 1000;
    char *digit = key.device + sizeof "accel" - 1;
    if (minor >= 100) {
        *digit++ = '0' + minor / 100;
    }
    if (minor >= 10) {
        *digit++ = '0' + minor / 10 % 10;
    }
    *digit = '0' + minor % 10;
    return find_or_add(&het_processes, &key);
}

static __always_inline void add(__u64 *counter, __u64 amount) {
    __sync_fetch_and_add(counter, amount);
}

static __always_inline void add_sample(__u64 *histogram, __u64 ns) {
    __u32 bucket = 0;
    for (__u64 us = ns / 1000; us != 0 && bucket < HET_BUCKETS - 1; us >>= 1) {
        ++bucket;
    }
    barrier_var(bucket);
    if (bucket < HET_BUCKETS) {
        add(&histogram[bucket], 1);
    }
}

static __always_inline void count_done(struct het_counts *counters, const struct het_job *job,
                                       __u64 now) {
    const __u64 run_ns = job->run_ns;
    if (!counters) {
        return;
    }
    if (job->op == HET_OP_LAUNCH) {
        add(job->error ? &counters->jobs_failed : &counters->jobs_completed, 1);
        add(&counters->busy_ns, run_ns);
        if (!job->error) {
            const __u64 whole = now - job->submitted_ns;
            add_sample(counters->queue_us, whole > run_ns ? whole - run_ns : 0);
            add_sample(counters->run_us, run_ns);
        }
    } else if (job->op == HET_OP_UPLOAD || job->op == HET_OP_DOWNLOAD) {
        const bool up = job->op == HET_OP_UPLOAD;
        if (job->error) {
            add(&counters->copies_failed, 1);
            return;
        }
        add(up ? &counters->bytes_up : &counters->bytes_down, job->bytes);
        add(up ? &counters->up_ns : &counters->down_ns, run_ns);
    }
}

#define COUNT_ONE(counters, field)                                                                 \
    do {                                                                                           \
        struct het_counts *found = (counters);                                                     \
        if (found) {                                                                               \
            add(&found->field, 1);                                                                 \
        }                                                                                          \
    } while (0)

SEC("tp_btf/het_job_submit")
int BPF_PROG(het_on_submit, const struct het_job *job) {
    if (job && job->op == HET_OP_LAUNCH) {
        COUNT_ONE(of_device(job->hdev), jobs_submitted);
        COUNT_ONE(of_process(job), jobs_submitted);
    }
    return 0;
}

SEC("tp_btf/het_job_done")
int BPF_PROG(het_on_done, const struct het_job *job) {
    if (job) {
        const __u64 now = bpf_ktime_get_ns();
        count_done(of_device(job->hdev), job, now);
        count_done(of_process(job), job, now);
    }
    return 0;
}

SEC("tp_btf/het_fault")
int BPF_PROG(het_on_fault, const struct het_job *job) {
    if (job) {
        COUNT_ONE(of_device(job->hdev), faults);
        COUNT_ONE(of_process(job), faults);
    }
    return 0;
}

SEC("tp_btf/het_irq")
int BPF_PROG(het_on_irq, const struct het_device *hdev) {
    if (hdev) {
        COUNT_ONE(of_device(hdev), interrupts);
    }
    return 0;
}

SEC("tp_btf/het_reset")
int BPF_PROG(het_on_reset, const struct het_device *hdev) {
    if (hdev) {
        COUNT_ONE(of_device(hdev), resets);
    }
    return 0;
}
