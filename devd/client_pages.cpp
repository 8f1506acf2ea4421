// SPDX-License-Identifier: MIT
#include "client_pages.hpp"

#include "checked.hpp"

#include <mutex>

namespace het::devd {
namespace {

constexpr std::size_t huge_page = 2U << 20U;
constexpr int read_write = PROT_READ | PROT_WRITE;
constexpr int own_pages = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

void map_over(std::span<std::byte> range, int flags, int file, std::uint64_t offset) {
    const void *const mapped = mmap(range.data(), range.size(), read_write, flags | MAP_FIXED, file,
                                    static_cast<off_t>(offset));
    checked(mapped == MAP_FAILED ? -1 : 0, "can't map the caller's pages");
}

} // namespace

ClientPages::ClientPages(std::size_t size, Budget::Charge extents, std::size_t phase)
    : extents_(std::move(extents)),
      reserved_(core::map_pages(size + huge_page, PROT_NONE, own_pages)) {
    checked(reserved_ ? 0 : -1, "can't make room for the caller's pages");
    const auto start = reinterpret_cast<std::uintptr_t>(reserved_.get());
    bytes_ = {reserved_.get() + ((phase - start) % huge_page), size};
}

void ClientPages::map(std::size_t at, std::size_t size, int file, std::uint64_t offset) {
    const auto part = bytes_.subspan(at, size);
    {
        const auto held = hold_for_dma();
        map_over(part, MAP_SHARED, file, offset);
    }
    // Otherwise the first kernel would take a fault for each page.
    madvise(part.data(), part.size(), MADV_POPULATE_WRITE);
}

std::shared_lock<std::shared_mutex> ClientPages::hold_for_dma() {
    std::shared_lock lock(mutex_);
    if (revoked_) {
        throw core::Error(ESHUTDOWN, "the device has been stopped");
    }
    return lock;
}

void ClientPages::revoke() {
    revoked_ = true;
    const std::scoped_lock lock(mutex_);
    map_over(bytes_, own_pages, -1, 0);
}

} // namespace het::devd
