// SPDX-License-Identifier: MIT
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>

namespace het::core {

/// Sets the calling thread's time slice, or with zero restores the default. Kernels from 6.12 on
/// let a thread that wakes go before one with a longer slice; older ones ignore it. Shares don't
/// change.
inline void ask_for_slices(std::chrono::nanoseconds length) {
    struct {
        std::uint32_t size, policy;
        std::uint64_t flags;
        std::int32_t nice;
        std::uint32_t priority;
        std::uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes{}; // struct sched_attr, which glibc 2.36 lacks
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = length.count();
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

/// For a thread that runs for microseconds at a time, and must not wait for a busy core.
inline void ask_for_short_slices() { ask_for_slices(std::chrono::microseconds(100)); }

} // namespace het::core
