// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"

namespace het::core {

/// One turn of a busy wait.
inline void relax() {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// Busy-waits for `condition`, but no longer than `patience`, and returns whether it came true.
template <class Condition>
bool spin_until(std::chrono::nanoseconds patience, const Condition &condition) {
    constexpr int turns_between_clocks = 16;
    const auto deadline = Clock::now() + patience;
    do {
        for (int turn = 0; turn < turns_between_clocks; ++turn) {
            if (condition()) {
                return true;
            }
            relax();
        }
    } while (Clock::now() < deadline);
    return false;
}

} // namespace het::core
