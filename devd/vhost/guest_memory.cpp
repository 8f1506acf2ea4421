// SPDX-License-Identifier: MIT
#include "vhost/guest_memory.hpp"

#include "base/affinity.hpp"
#include "checked.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <numeric>

namespace het::devd::vhost {
namespace {

/// The longest copy that an invalidation has to wait for.
constexpr std::size_t max_piece = 256U << 10U;
constexpr std::size_t large_copy = 1U << 20U;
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

Region::Region(Descriptor file, std::uint64_t offset, std::uint64_t size, Addresses start)
    : file_(std::make_shared<const Descriptor>(std::move(file))), offset_(offset), start_(start) {
    const int fd = file_->get();
    struct stat status{};
    checked(fstat(fd, &status), "can't examine the guest's memory");
    const auto file_size = static_cast<std::uint64_t>(status.st_size);
    if (offset > file_size || size > file_size - offset) {
        throw Error(EPROTO, "a region of the guest's memory lies outside its file");
    }
    data_ =
        core::map_pages(size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
    checked(data_ ? 0 : -1, "can't map the guest's memory");
}

std::span<std::byte> Region::from(std::uint64_t address) const {
    return std::span(data_.get(), size()).subspan(std::min(address - start_.guest, size()));
}

std::optional<std::uint64_t> Region::guest_address_of(std::uint64_t front_end) const {
    const std::uint64_t offset = front_end - start_.front_end;
    return offset < size() ? std::optional(start_.guest + offset) : std::nullopt;
}

std::optional<std::uint64_t> Region::file_offset_of(const std::byte *data) const {
    const std::uint64_t offset =
        reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(data_.get());
    return offset < size() ? std::optional(offset_ + offset) : std::nullopt;
}

std::unique_lock<std::shared_mutex> GuestMemory::lock_alone() {
    const std::scoped_lock first_in_line(turnstile_);
    return std::unique_lock(mutex_);
}

std::shared_lock<std::shared_mutex> GuestMemory::lock_shared() {
    const std::scoped_lock first_in_line(turnstile_);
    return std::shared_lock(mutex_);
}

void GuestMemory::use_physical_addresses() {
    const auto lock = lock_alone();
    mode_ = Mode::physical;
}

std::uint64_t GuestMemory::guest_address_of(std::uint64_t address) {
    const auto lock = lock_shared();
    for (const Region &region : regions_) {
        if (const auto found = region.guest_address_of(address)) {
            return *found;
        }
    }
    throw Error(EPROTO, "a ring lies outside the guest's memory");
}

GuestMemory::GuestMemory(Miss miss)
    : miss_(std::move(miss)),
      large_copies_(std::max<std::size_t>(core::affinity_mask().size(), 2) - 1) {}

std::unique_lock<FifoSemaphore> GuestMemory::admit_copy(std::size_t size) {
    return size >= large_copy ? std::unique_lock(large_copies_) : std::unique_lock<FifoSemaphore>();
}

void GuestMemory::set_regions(std::vector<Region> regions) {
    const auto lock = lock_alone();
    translations_ = {};
    regions_ = std::move(regions);
}

void GuestMemory::update(std::uint64_t address, std::uint64_t size, std::uint64_t target) {
    const auto lock = lock_alone();
    // QEMU calls every translation writable, so only the access that was asked about is known.
    if (!pending_miss_ || pending_miss_->address - address >= size) {
        return;
    }
    Translations &known = translations_.at(static_cast<std::size_t>(pending_miss_->access));
    if (known.size() >= max_translations) {
        known.clear();
    }
    for (const Region &region : regions_) {
        if (const auto physical = region.guest_address_of(target)) {
            const auto rest = region.from(*physical);
            const auto data = rest.first(std::min<std::uint64_t>(rest.size(), size));
            pending_miss_->identity = *physical == address;
            erase_overlaps(known, address, data.size());
            known.emplace(address, data);
        }
    }
}

void GuestMemory::invalidate(std::uint64_t address, std::uint64_t size) {
    const auto lock = lock_alone();
    for (Translations &known : translations_) {
        erase_overlaps(known, address, size);
    }
}

void GuestMemory::revoke() {
    const auto lock = lock_alone();
    translations_ = {};
    pending_miss_.reset();
    mode_ = Mode::unknown;
    ++generation_;
    for (const auto &each : std::exchange(client_pages_, {})) {
        if (const auto pages = each.lock()) {
            pages->revoke();
        }
    }
}

std::span<std::byte> GuestMemory::lookup(std::uint64_t address, Access access) const {
    if (mode_ == Mode::physical) {
        const auto region = std::ranges::find_if(
            regions_, [&](const Region &each) { return !each.from(address).empty(); });
        return region != regions_.end() ? region->from(address) : std::span<std::byte>();
    }
    const Translations &known = translations_.at(static_cast<std::size_t>(access));
    const auto after = known.upper_bound(address);
    if (after == known.begin()) {
        return {};
    }
    const auto &[first, data] = *std::prev(after);
    return data.subspan(std::min<std::uint64_t>(address - first, data.size()));
}

std::optional<GuestMemory::PendingMiss> GuestMemory::ask(std::uint64_t address, Access access,
                                                         std::uint64_t generation) {
    const auto exchange = [&](std::optional<PendingMiss> question) {
        const auto lock = lock_alone();
        check(generation);
        return std::exchange(pending_miss_, question);
    };
    exchange(PendingMiss{address, access});
    const bool allowed = miss_(address, access);
    const auto answered = exchange(std::nullopt);
    return allowed ? answered : std::nullopt;
}

/// An IOMMU that passes addresses through would still cost a miss for each small page. It shows by
/// letting the device write to the first page of RAM, which no driver is ever given.
bool GuestMemory::translate(std::uint64_t address, Access access, std::uint64_t generation) {
    const FifoLock::Guard one_at_a_time(miss_lock_, WaitContext{});
    auto lock = lock_shared();
    const Mode mode = mode_;
    if (mode == Mode::physical) {
        return !lookup(address, access).empty();
    }
    lock.unlock();
    const auto answer = ask(address, access, generation);
    if (answer && mode == Mode::unknown) {
        const bool passes =
            answer->identity && ask(0, Access::write, generation).value_or(PendingMiss{}).identity;
        const auto alone = lock_alone();
        check(generation);
        mode_ = passes ? Mode::physical : Mode::translated;
    }
    return answer.has_value();
}

GuestMemory::Accessor::Accessor(GuestMemory &memory)
    : memory_(memory), generation_(memory.generation_) {}

void GuestMemory::check(std::uint64_t generation) const {
    if (generation != generation_) {
        throw Error(ESHUTDOWN, "the device has been stopped");
    }
}

template <class Visit>
void GuestMemory::Accessor::each_piece(std::uint64_t address, std::size_t size, Access access,
                                       Visit visit) {
    unsigned misses = 0;
    for (std::size_t done = 0; done < size;) {
        auto lock = memory_.lock_shared();
        memory_.check(generation_);
        if (const auto data = memory_.lookup(address + done, access); !data.empty()) {
            const auto piece = data.first(std::min({data.size(), size - done, max_piece}));
            visit(piece, done);
            done += piece.size();
            misses = 0;
            continue;
        }
        lock.unlock();
        if (++misses > max_misses || !memory_.translate(address + done, access, generation_)) {
            throw Error(EFAULT, "the IOMMU refused a {} at {:#x}",
                        access == Access::read ? "read" : "write", address + done);
        }
    }
}

void GuestMemory::Accessor::add_extent(std::vector<Extent> &extents, Bytes piece) const {
    for (const Region &region : memory_.regions_) {
        const auto offset = region.file_offset_of(piece.data());
        if (!offset) {
            continue;
        }
        if (extents.empty() || extents.back().file != region.file() ||
            extents.back().offset + extents.back().size != *offset) {
            extents.push_back({region.file(), *offset, 0});
        }
        extents.back().size += piece.size();
    }
}

std::shared_ptr<ClientPages> GuestMemory::Accessor::map(const Piece &segments, Budget &extents,
                                                        const WaitContext &wait_context) {
    std::vector<Extent> found;
    std::vector<Budget::Charge> so_far; // ends the work on scattered pages that can't be mapped
    std::uint64_t total = 0;
    for (const auto [address, size] : segments) {
        // Without ATS, what is cached may be of an earlier mapping.
        memory_.invalidate(address, std::max<std::uint64_t>(size, 1));
        each_piece(address, size, Access::write, [&](Bytes piece, std::size_t) {
            wait_context.check();
            add_extent(found, piece);
            if (so_far.size() < found.size()) {
                so_far.push_back(extents.take(1));
            }
        });
        memory_.invalidate(address, std::max<std::uint64_t>(size, 1));
        total += size;
    }
    so_far.clear();
    const Extent &largest = *std::ranges::max_element(found, {}, &Extent::size);
    const std::uint64_t before =
        std::transform_reduce(std::as_const(found).data(), &largest, std::uint64_t{0}, std::plus(),
                              [](const Extent &each) { return each.size; });
    auto pages = std::make_shared<ClientPages>(total, extents.take(found.size() + 1),
                                               largest.offset - before);
    {
        const auto lock = memory_.lock_alone();
        memory_.check(generation_);
        std::erase_if(memory_.client_pages_, [](const auto &each) { return each.expired(); });
        memory_.client_pages_.push_back(pages);
    }
    std::uint64_t at = 0;
    for (const auto &[file, offset, size] : found) {
        pages->map(std::exchange(at, at + size), size, file->get(), offset);
    }
    return pages;
}

void GuestMemory::Accessor::read(std::uint64_t address, std::span<std::byte> into) {
    const auto admitted = memory_.admit_copy(into.size());
    each_piece(address, into.size(), Access::read, [&](Bytes piece, std::size_t done) {
        std::memcpy(&into[done], piece.data(), piece.size());
    });
}

void GuestMemory::Accessor::write(std::uint64_t address, Bytes from) {
    const auto admitted = memory_.admit_copy(from.size());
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
