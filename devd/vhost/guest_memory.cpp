// SPDX-License-Identifier: MIT
#include "vhost/guest_memory.hpp"

#include "checked.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>

namespace het::devd::vhost {
namespace {

/// The longest copy that an invalidation has to wait for.
constexpr std::size_t max_piece = 256U << 10U;
/// Of each kind: 1 GiB in small pages. Past that the cache starts afresh.
constexpr std::size_t max_translations = 1U << 18U;
/// A translation may be invalidated before it is used, but not for ever.
constexpr unsigned max_misses = 8;

template <class Map> void erase_overlaps(Map &map, std::uint64_t address, std::uint64_t size) {
    auto entry = map.lower_bound(address);
    if (entry != map.begin()) {
        if (const auto before = std::prev(entry); address - before->first < before->second.size()) {
            map.erase(before);
        }
    }
    // A size of 0 is the whole address space, wrapped.
    while (entry != map.end() && entry->first - address <= size - 1) {
        entry = map.erase(entry);
    }
}

std::atomic_ref<std::uint16_t> index_in(std::span<std::byte> piece) {
    if (piece.size() != 2 || reinterpret_cast<std::uintptr_t>(piece.data()) % 2 != 0) {
        throw Error(EFAULT, "a ring's index is misaligned");
    }
    return std::atomic_ref(*reinterpret_cast<std::uint16_t *>(piece.data()));
}

} // namespace

Region::Region(int fd, std::uint64_t offset, std::uint64_t size, std::uint64_t address)
    : address_(address) {
    struct stat file{};
    checked(fstat(fd, &file), "can't examine the guest's memory");
    const auto file_size = static_cast<std::uint64_t>(file.st_size);
    if (offset > file_size || size > file_size - offset) {
        throw Error(EPROTO, "a region of the guest's memory lies outside its file");
    }
    data_ =
        core::map_pages(size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
    checked(data_ ? 0 : -1, "can't map the guest's memory");
}

std::span<std::byte> Region::find(std::uint64_t address, std::uint64_t size) const {
    const std::uint64_t total = data_.get_deleter().bytes;
    const std::uint64_t offset = address - address_;
    if (offset >= total) {
        return {};
    }
    return {data_.get() + offset, std::min(size, total - offset)};
}

void GuestMemory::set_regions(std::vector<Region> regions) {
    const std::scoped_lock lock(mutex_);
    translations_ = {};
    regions_ = std::move(regions);
}

void GuestMemory::update(std::uint64_t address, std::uint64_t size, std::uint64_t target) {
    const std::scoped_lock lock(mutex_);
    // QEMU calls every translation writable, so only the access that was asked about is known.
    if (!pending_miss_ || pending_miss_->address - address >= size) {
        return;
    }
    Translations &known = translations_.at(static_cast<std::size_t>(pending_miss_->access));
    if (known.size() >= max_translations) {
        known.clear();
    }
    for (const Region &region : regions_) {
        if (const auto data = region.find(target, size); !data.empty()) {
            erase_overlaps(known, address, data.size());
            known.emplace(address, data);
        }
    }
}

void GuestMemory::invalidate(std::uint64_t address, std::uint64_t size) {
    const std::scoped_lock lock(mutex_);
    for (Translations &known : translations_) {
        erase_overlaps(known, address, size);
    }
}

void GuestMemory::revoke() {
    const std::scoped_lock lock(mutex_);
    translations_ = {};
    pending_miss_.reset();
    ++generation_;
}

std::span<std::byte> GuestMemory::lookup(std::uint64_t address, Access access) const {
    const Translations &known = translations_.at(static_cast<std::size_t>(access));
    const auto after = known.upper_bound(address);
    if (after == known.begin()) {
        return {};
    }
    const auto &[first, data] = *std::prev(after);
    return data.subspan(std::min<std::uint64_t>(address - first, data.size()));
}

bool GuestMemory::translate(std::uint64_t address, Access access) {
    const std::scoped_lock one_at_a_time(miss_mutex_);
    const auto ask = [&](std::optional<PendingMiss> question) {
        const std::scoped_lock lock(mutex_);
        pending_miss_ = question;
    };
    ask(PendingMiss{address, access});
    const bool allowed = miss_(address, access);
    ask(std::nullopt);
    return allowed;
}

GuestMemory::Accessor::Accessor(GuestMemory &memory)
    : memory_(memory), generation_(memory.generation_) {}

template <class Visit>
void GuestMemory::Accessor::each_piece(std::uint64_t address, std::size_t size, Access access,
                                       Visit visit) {
    unsigned misses = 0;
    for (std::size_t done = 0; done < size;) {
        std::shared_lock lock(memory_.mutex_);
        if (generation_ != memory_.generation_) {
            throw Error(ESHUTDOWN, "the device has been stopped");
        }
        if (const auto data = memory_.lookup(address + done, access); !data.empty()) {
            const auto piece = data.first(std::min({data.size(), size - done, max_piece}));
            visit(piece, done);
            done += piece.size();
            misses = 0;
            continue;
        }
        lock.unlock();
        if (++misses > max_misses || !memory_.translate(address + done, access)) {
            throw Error(EFAULT, "the IOMMU refused a {} at {:#x}",
                        access == Access::read ? "read" : "write", address + done);
        }
    }
}

void GuestMemory::Accessor::read(std::uint64_t address, std::span<std::byte> into) {
    each_piece(address, into.size(), Access::read, [&](Bytes piece, std::size_t done) {
        std::memcpy(&into[done], piece.data(), piece.size());
    });
}

void GuestMemory::Accessor::write(std::uint64_t address, Bytes from) {
    each_piece(address, from.size(), Access::write,
               [&](std::span<std::byte> piece, std::size_t done) {
                   std::memcpy(piece.data(), &from[done], piece.size());
               });
}

std::uint16_t GuestMemory::Accessor::load_index(std::uint64_t address) {
    std::uint16_t index = 0;
    // Pairs with the driver's write barrier before it publishes the index.
    each_piece(address, sizeof index, Access::read,
               [&](std::span<std::byte> piece, std::size_t) { index = index_in(piece).load(); });
    return index;
}

void GuestMemory::Accessor::store_index(std::uint64_t address, std::uint16_t index) {
    // Pairs with the driver's read barrier after it has seen the index. It also comes before later
    // loads, as does the driver's full barrier between changing its flags and looking again.
    each_piece(address, sizeof index, Access::write,
               [&](std::span<std::byte> piece, std::size_t) { index_in(piece).store(index); });
}

} // namespace het::devd::vhost
