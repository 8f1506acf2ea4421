// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>
#include <cstdint>

namespace het::core {

/// Which process something was made in: the child of a fork() has none of its parent's threads.
class Lineage {
public:
    Lineage() : forks_(forks.load(std::memory_order_relaxed)) {}

    /// Forks are counted from the first call on.
    static Lineage watch();

    [[nodiscard]] bool inherited() const { return forks_ != forks.load(std::memory_order_relaxed); }
    /// Throws EOWNERDEAD in a child.
    void check() const {
        if (inherited()) {
            refuse();
        }
    }

private:
    [[noreturn]] static void refuse();

    static inline std::atomic<std::uint16_t> forks{0};
    std::uint16_t forks_;
};

} // namespace het::core
