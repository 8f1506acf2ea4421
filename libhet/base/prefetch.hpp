// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>

namespace het::core {

/// Starts loading the cache lines of so many bytes. `start` needn't be valid.
template <bool ForWriting = false> void prefetch_bytes(const void *start, std::size_t bytes) {
    for (std::size_t offset = 0; offset < bytes; offset += 64) {
        __builtin_prefetch(static_cast<const char *>(start) + offset, ForWriting ? 1 : 0);
    }
    asm volatile(""); // GCC drops a call to a function that does nothing else
}

} // namespace het::core
