// SPDX-License-Identifier: MIT
// Counts what the kernel's scheduler gives to the processes that have done work with het.
#include "common.bpf.h"

struct task_struct {
    unsigned int __state;
    int pid;
    int tgid;
    char comm[16];
    struct task_struct *group_leader;
} __attribute__((preserve_access_index));

// How a core stood when a watched thread got it.
struct start {
    __u64 ns; // 0: another thread has it
    __u64 events[HET_PERF_EVENTS];
};

HET_MAP(het_starts, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct start);
// When each watched thread that is waiting for a core began to.
HET_MAP(het_runnable, BPF_MAP_TYPE_LRU_HASH, 16384, __u32, __u64);
// For each core, its events.
HET_MAP(het_events, BPF_MAP_TYPE_PERF_EVENT_ARRAY, HET_MAX_CPUS *HET_PERF_EVENTS, int, int);

static __always_inline struct het_cpu_use *use_of(const struct task_struct *task) {
    const __u32 pid = task->tgid;
    return bpf_map_lookup_elem(&het_cpus, &pid);
}

static __always_inline void note_runnable(const struct task_struct *task, __u64 now) {
    const __u32 thread = task->pid;
    bpf_map_update_elem(&het_runnable, &thread, &now, BPF_ANY);
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(het_on_wakeup, const struct task_struct *task) {
    if (use_of(task)) {
        note_runnable(task, bpf_ktime_get_ns());
    }
    return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(het_on_switch, bool preempted, const struct task_struct *previous,
             const struct task_struct *next) {
    const __u32 first = 0;
    struct start *start = bpf_map_lookup_elem(&het_starts, &first);
    struct het_cpu_use *leaving = use_of(previous);
    struct het_cpu_use *coming = use_of(next);
    if (!start) {
        return 0;
    }
    if (!leaving) {
        start->ns = 0;
        barrier_var(coming); // the verifier allows no OR of two pointers
        if (!coming) {
            return 0;
        }
    }
    struct start now = {.ns = bpf_ktime_get_ns()};
    for (__u32 event = 0; event < HET_PERF_EVENTS; ++event) {
        // An event that the machine lacks gives the same error each time, and so adds nothing.
        now.events[event] =
            bpf_perf_event_read(&het_events, bpf_get_smp_processor_id() * HET_PERF_EVENTS + event);
    }
    if (leaving && start->ns != 0) {
        __sync_fetch_and_add(&leaving->running_ns, now.ns - start->ns);
        __sync_fetch_and_add(&leaving->cycles, now.events[0] - start->events[0]);
        __sync_fetch_and_add(&leaving->instructions, now.events[1] - start->events[1]);
        __sync_fetch_and_add(&leaving->stalled_cycles, now.events[2] - start->events[2]);
    }
    if (leaving) {
        __sync_fetch_and_add(&leaving->switches, 1);
        if (leaving->comm[0] == 0) {
            bpf_probe_read_kernel_str(leaving->comm, sizeof leaving->comm,
                                      previous->group_leader->comm);
        }
        if (preempted || previous->__state == 0) {
            note_runnable(previous, now.ns);
        }
    }
    const __u32 thread = next->pid;
    const __u64 *since = coming ? bpf_map_lookup_elem(&het_runnable, &thread) : NULL;
    if (coming && since) {
        __sync_fetch_and_add(&coming->waiting_ns, now.ns > *since ? now.ns - *since : 0);
        bpf_map_delete_elem(&het_runnable, &thread);
    }
    *start = now;
    start->ns = coming ? now.ns : 0;
    return 0;
}

// A pid that is used again starts from nothing.
SEC("tp_btf/sched_process_fork")
int BPF_PROG(het_on_fork, const struct task_struct *parent, const struct task_struct *child) {
    const __u32 thread = child->pid;
    bpf_map_delete_elem(&het_cpus, &thread);
    return 0;
}
