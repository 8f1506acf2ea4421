// SPDX-License-Identifier: MIT
// Takes the totals that libhet or the shim shows at its USDT probe, and adds what is new in them to
// the sums.
#include "common.bpf.h"

#include <linux/ptrace.h>

#include <bpf/usdt.bpf.h>

// Makes the name printable, with nothing but zeros behind it. It has no branch, since the verifier
// would follow each way through them.
static __always_inline void read_name(char *name, __u32 size, const char *from) {
    bpf_probe_read_user(name, size - 1, from);
    __u64 goes_on = ~0ULL;
    for (__u32 index = 0; index < size - 1; ++index) {
        __s64 c = (unsigned char)name[index];
        __s64 some = -c;
        __s64 odd = (c - ' ') | ('~' - c);
        barrier_var(some);
        barrier_var(odd);
        goes_on &= some >> 63;
        odd >>= 63;
        barrier_var(odd);
        name[index] = ((c & ~odd) | ('?' & odd)) & goes_on;
    }
}

SEC("usdt")
int BPF_USDT(het_on_batch, const struct het_tally *tally) {
    struct {
        __u32 size, flags;
        __u64 serial;
    } head;
    if (bpf_probe_read_user(&head, sizeof head, tally) != 0 || head.size != sizeof *tally) {
        return 0;
    }
    struct het_kernel_key kernel = {.serial = head.serial, .pid = bpf_get_current_pid_tgid() >> 32};
    read_name(kernel.device, sizeof tally->device, tally->device);
    read_name(kernel.kernel, sizeof tally->kernel, tally->kernel);
    struct het_process_key process = {.pid = kernel.pid};
    __builtin_memcpy(process.device, kernel.device, sizeof process.device);

    __u64 *latest = find_or_add(&het_kernels, &kernel);
    __u64 *of_engine = NULL;
    __u64 *of_process = NULL;
    if ((head.flags & HET_TALLY_IN_DRIVER) == 0) {
        of_engine = find_or_add(&het_engines, process.device);
        of_process = find_or_add(&het_processes, &process);
    }
    for (__u32 index = 0; latest && index < sizeof tally->counters / sizeof(__u64); ++index) {
        __u64 total = 0;
        bpf_probe_read_user(&total, sizeof total, (const __u64 *)&tally->counters + index);
        if (total <= latest[index]) {
            continue;
        }
        if (of_engine && of_process) {
            __sync_fetch_and_add(&of_engine[index], total - latest[index]);
            __sync_fetch_and_add(&of_process[index], total - latest[index]);
        }
        latest[index] = total;
    }
    return 0;
}
