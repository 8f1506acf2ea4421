// SPDX-License-Identifier: MIT
#include "run/pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

namespace het::devd {
namespace {

std::span<std::byte> map(void *address, std::size_t size, int flags, int file) {
    void *data = mmap(address, size, PROT_READ | PROT_WRITE, flags, file, 0);
    checked(data == MAP_FAILED ? -1 : 0, "can't map a memory");
    return {static_cast<std::byte *>(data), size};
}

} // namespace

Pages::Pages(std::size_t size)
    : bytes_(map(nullptr, std::max<std::size_t>(size, 1),
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1)) {
    madvise(bytes_.data(), bytes_.size(), MADV_HUGEPAGE);
}

Pages::Pages(const Descriptor &file)
    : bytes_(map(nullptr, checked(lseek(file.get(), 0, SEEK_END), "can't measure a memory"),
                 MAP_SHARED, file.get())) {}

Pages::~Pages() {
    if (owns_file_) {
        madvise(bytes_.data(), bytes_.size(), MADV_REMOVE);
    }
    munmap(bytes_.data(), bytes_.size());
}

Descriptor Pages::share(bool all_zero) {
    constexpr const char *failure = "can't share a memory with the worker";
    Descriptor file(checked(memfd_create("het-memory", MFD_CLOEXEC | MFD_ALLOW_SEALING), failure));
    checked(ftruncate(file.get(), static_cast<off_t>(bytes_.size())), failure);
    // If the other process could shrink the file, a copy here would end in SIGBUS.
    checked(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), failure);
    for (auto left = bytes_; !all_zero && !left.empty();) {
        left = left.subspan(checked(write(file.get(), left.data(), left.size()), failure));
    }
    map(bytes_.data(), bytes_.size(), MAP_SHARED | MAP_FIXED, file.get());
    owns_file_ = true;
    return file;
}

} // namespace het::devd
