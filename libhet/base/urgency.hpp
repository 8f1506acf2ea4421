// SPDX-License-Identifier: MIT
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace het::core {

/// For a thread that runs for microseconds at a time, and must not wait for a busy core's time
/// slice to end. Kernels from 6.12 on let one that asks for a short slice go first; older ones
/// ignore it.
inline void ask_for_short_slices() {
    struct {
        std::uint32_t size, policy;
        std::uint64_t flags;
        std::int32_t nice;
        std::uint32_t priority;
        std::uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes{}; // struct sched_attr, which glibc 2.36 lacks
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = 100'000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

} // namespace het::core
