// SPDX-License-Identifier: MIT
#pragma once

#include "base/futex.hpp"
#include "base/spin.hpp"

namespace het::core {

/// For what is held for less time than it takes to sleep and be woken, as std::mutex would.
class Mutex {
public:
    bool try_lock() {
        std::uint32_t expected = open;
        return state_.compare_exchange_strong(expected, held, std::memory_order_acquire);
    }

    void lock() {
        if (!try_lock()) {
            contend();
        }
    }

    void unlock() {
        if (state_.exchange(open, std::memory_order_release) == slept_on) {
            wake_sleepers(state_, 1);
        }
    }

private:
    static constexpr std::uint32_t open = 0, held = 1, slept_on = 2;

    [[gnu::noinline]] void contend() {
        if (spin_until(std::chrono::microseconds(40), [this] {
                return state_.load(std::memory_order_relaxed) == open && try_lock();
            })) {
            return;
        }
        while (state_.exchange(slept_on, std::memory_order_acquire) != open) {
            sleep_on(state_, slept_on);
        }
    }

    Futex state_{open};
};

} // namespace het::core
