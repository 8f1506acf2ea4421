// SPDX-License-Identifier: MIT
// Memory for small objects that one thread makes and another frees, millions of times a second.
// malloc() would take its arena's lock for each.
#pragma once

#include <cstddef>

namespace het::core::recycler {

/// Aligned as by malloc().
void *take(std::size_t bytes);
/// Any thread may, also while it or the process is ending.
void give(void *block, std::size_t bytes) noexcept;

/// For std::allocate_shared() and containers.
template <class T> struct Allocator {
    using value_type = T;

    Allocator() = default;
    template <class Other> Allocator(const Allocator<Other> & /*other*/) {}

    // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer
    T *allocate(std::size_t count) { return static_cast<T *>(take(count * sizeof(T))); }
    void deallocate(T *block, std::size_t count) {
        give(static_cast<void *>(block), count * sizeof(T));
    }
    // NOLINTEND(bugprone-sizeof-expression)

    friend bool operator==(const Allocator &, const Allocator &) = default;
};

} // namespace het::core::recycler
