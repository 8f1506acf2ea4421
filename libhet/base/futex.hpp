// SPDX-License-Identifier: MIT
// Sleeping on a word. std::atomic::wait() has no time limit, and can't wake some of its sleepers.
#pragma once

#include "base/units.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

namespace het::core {

using Futex = std::atomic<std::uint32_t>;

inline constexpr Clock::time_point never = Clock::time_point::max();

/// Sleeps while `word` is `seen`, but may return early.
inline void sleep_on(const Futex &word, std::uint32_t seen, Clock::time_point until = never) {
    const auto since_boot = std::chrono::nanoseconds(until.time_since_epoch()).count();
    const timespec limit{since_boot / std::nano::den, since_boot % std::nano::den};
    syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, seen, until != never ? &limit : nullptr,
            nullptr, FUTEX_BITSET_MATCH_ANY);
}

inline void wake_sleepers(const Futex &word, unsigned count = INT_MAX) {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, count);
}

} // namespace het::core
