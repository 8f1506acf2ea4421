// SPDX-License-Identifier: MIT
#pragma once

#include "hal/kernel.hpp"

#include <atomic>

namespace het::core {

/// The copies of a program's kernel that differ only in their Variant. Each has a fingerprint of
/// its own, so it is compiled and timed by itself. It has no lock, which a fork() could leave held.
class KernelVariants {
public:
    KernelVariants() = default;
    KernelVariants(const KernelVariants &) = delete;
    KernelVariants &operator=(const KernelVariants &) = delete;
    ~KernelVariants();

    /// `original` has this as its `variants`. The result keeps it alive.
    std::shared_ptr<const Kernel> find(const std::shared_ptr<const Kernel> &original,
                                       Variant variant);

private:
    struct Entry {
        Kernel kernel;
        Entry *next;
    };

    std::atomic<Entry *> first_{nullptr};
};

} // namespace het::core
