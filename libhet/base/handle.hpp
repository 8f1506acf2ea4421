// SPDX-License-Identifier: MIT
// Owners for the handles of C libraries, and for mapped pages.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace het::core {

template <auto Destroy> struct Destroyer {
    void operator()(auto *handle) const { Destroy(handle); }
};
/// Owns a `Handle`, which is a pointer type, and passes it to `Destroy` in the end.
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

struct Unmap {
    std::size_t bytes = 0;
    void operator()(const void *pages) const { munmap(const_cast<void *>(pages), bytes); }
};
template <class T = std::byte> using Mapped = std::unique_ptr<T, Unmap>;

/// Calls mmap(). On failure, it returns null and leaves the cause in errno.
template <class T = std::byte>
Mapped<T> map_pages(std::size_t bytes, int protection = PROT_READ | PROT_WRITE,
                    int flags = MAP_PRIVATE | MAP_ANONYMOUS, int fd = -1, off_t offset = 0) {
    void *const pages = mmap(nullptr, bytes, protection, flags, fd, offset);
    return {pages != MAP_FAILED ? static_cast<T *>(pages) : nullptr, Unmap{bytes}};
}

} // namespace het::core
