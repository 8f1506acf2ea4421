// SPDX-License-Identifier: MIT
// Counts what passes the tracepoints of het.ko, by device and by process.
#include "common.bpf.h"
#include "het_device.h"

// Raw tracepoints with plain arguments need neither the module's BTF nor CAP_SYS_ADMIN, so they
// can be attached whenever the module appears.

static __always_inline struct het_counts *of_device(__u32 minor) {
    return find_or_add(&het_devices, &minor);
}

static __always_inline struct het_counts *of_process(__u32 minor, __u32 pid) {
    struct het_process_key key = {.pid = pid, .device = "accel"};
    char *digit = key.device + sizeof "accel" - 1;
    minor %= 1000;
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

static __always_inline void count_done(struct het_counts *counters,
                                       const struct het_job_record *job, __u64 now) {
    const __u64 run_ns = job->run_ns;
    if (!counters) {
        return;
    }
    add(&counters->energy_uj, job->energy_uj);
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

SEC("raw_tp/het_job_submit")
int BPF_PROG(het_on_submit, const void *record) {
    struct het_job_record job;
    if (bpf_probe_read_kernel(&job, sizeof job, record) == 0 && job.op == HET_OP_LAUNCH) {
        COUNT_ONE(of_device(job.minor), jobs_submitted);
        COUNT_ONE(of_process(job.minor, job.pid), jobs_submitted);
    }
    return 0;
}

SEC("raw_tp/het_job_done")
int BPF_PROG(het_on_done, const void *record) {
    struct het_job_record job;
    if (bpf_probe_read_kernel(&job, sizeof job, record) == 0) {
        const __u64 now = bpf_ktime_get_ns();
        count_done(of_device(job.minor), &job, now);
        count_done(of_process(job.minor, job.pid), &job, now);
    }
    return 0;
}

SEC("raw_tp/het_fault")
int BPF_PROG(het_on_fault, __u32 minor, __u32 pid) {
    COUNT_ONE(of_device(minor), faults);
    COUNT_ONE(of_process(minor, pid), faults);
    return 0;
}

SEC("raw_tp/het_irq")
int BPF_PROG(het_on_irq, __u32 minor) {
    COUNT_ONE(of_device(minor), interrupts);
    return 0;
}

SEC("raw_tp/het_reset")
int BPF_PROG(het_on_reset, __u32 minor) {
    COUNT_ONE(of_device(minor), resets);
    return 0;
}
