// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <thread>

namespace het::test {

/// Whether `condition` comes true in a time that only a fault can exceed.
template <class Condition> bool eventually(const Condition &condition) {
    using namespace std::chrono_literals;
    const auto limit = std::chrono::steady_clock::now() + 60s;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > limit) {
            return false;
        }
        std::this_thread::sleep_for(1ms);
    }
    return true;
}

} // namespace het::test
