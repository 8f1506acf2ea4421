// SPDX-License-Identifier: MIT
#pragma once

#include "checked.hpp"
#include "processor.hpp"
#include "vhost/guest_memory.hpp"

#include <sys/mman.h>

#include <atomic>
#include <vector>

namespace het::devd {

inline Processor &small_processor() {
    static Processor processor({.device = {.threads = 1}, .memory_bytes = 1U << 20U, .workers = 0});
    return processor;
}

/// A little RAM that an IOMMU maps from address zero on. Its last page is read-only.
struct FakeGuest {
    static constexpr std::uint64_t page = 4096, size = 16 * page, read_only = size - page;

    /// With RAM at address zero, the IOMMU passes addresses through.
    explicit FakeGuest(std::uint64_t physical_start = 1U << 20U) {
        checked(ftruncate(file.get(), size), "ftruncate");
        std::vector<vhost::Region> regions;
        regions.emplace_back(Descriptor(dup(file.get())), 0, size,
                             vhost::Region::Addresses{physical_start, 0});
        memory.set_regions(std::move(regions));
    }

    bool translate(std::uint64_t address, vhost::Access access) {
        ++misses;
        if (address >= (access == vhost::Access::write ? read_only : size)) {
            return false;
        }
        memory.update(address / page * page, page, address / page * page);
        return true;
    }

    Descriptor file{memfd_create("guest", MFD_CLOEXEC)};
    std::atomic<unsigned> misses = 0;
    vhost::GuestMemory memory{
        [this](auto address, auto access) { return translate(address, access); }};
    vhost::GuestMemory::Accessor lease{memory};
};

/// The bytes of several structs, one after another.
template <class... Parts> std::vector<std::byte> join(const Parts &...parts) {
    std::vector<std::byte> bytes((sizeof parts + ...));
    std::size_t at = 0;
    ((std::memcpy(&bytes[at], &parts, sizeof parts), at += sizeof parts), ...);
    return bytes;
}

} // namespace het::devd
