// SPDX-License-Identifier: MIT
#pragma once

#include "checked.hpp"
#include "fifo_lock.hpp"
#include "transport.hpp"
#include "vhost/fifo_semaphore.hpp"

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

namespace het::devd::vhost {

enum class Access : std::uint8_t { read, write };

/// Some of the guest's RAM, mapped here.
class Region {
public:
    struct Addresses {
        std::uint64_t guest, front_end;
    };

    /// It starts at `offset` in `file`.
    Region(Descriptor file, std::uint64_t offset, std::uint64_t size, Addresses start);

    /// What it has from the guest's physical `address` on.
    [[nodiscard]] std::span<std::byte> from(std::uint64_t address) const;
    [[nodiscard]] std::optional<std::uint64_t> guest_address_of(std::uint64_t front_end) const;
    /// For mapping a part of it again.
    [[nodiscard]] const std::shared_ptr<const Descriptor> &file() const { return file_; }
    [[nodiscard]] std::optional<std::uint64_t> file_offset_of(const std::byte *data) const;

private:
    [[nodiscard]] std::uint64_t size() const { return data_.get_deleter().bytes; }

    std::shared_ptr<const Descriptor> file_;
    std::uint64_t offset_;
    Addresses start_;
    core::Mapped<> data_;
};

/// The guest's memory as its IOMMU lets the device see it. All of the RAM is mapped here, so this
/// class is what enforces the translations.
///
/// The front end's thread calls all but Accessor, and none of that waits for more than one bounded
/// copy: while the front end waits for us, it answers no miss.
class GuestMemory {
public:
    /// Asks the IOMMU. Before it returns true, another thread has called update() with the answer.
    using Miss = std::function<bool(std::uint64_t address, Access access)>;

    /// Gives access until the next revoke(). After that, every call fails with ESHUTDOWN.
    class Accessor final : public Dma {
    public:
        explicit Accessor(GuestMemory &memory);

        void read(std::uint64_t address, std::span<std::byte> into) override;
        void write(std::uint64_t address, Bytes from) override;
        /// A ring's index, in one piece and ordered with the accesses around it.
        std::uint16_t load_index(std::uint64_t address);
        void store_index(std::uint64_t address, std::uint16_t index);
        /// Translates whole pages for writing, once, and maps them side by side. They stay mapped
        /// until revoke(), whatever is invalidated.
        std::shared_ptr<ClientPages> map(const Piece &segments, Budget &extents,
                                         const WaitContext &wait_context);

    private:
        struct Extent {
            std::shared_ptr<const Descriptor> file;
            std::uint64_t offset, size;
        };

        template <class Visit>
        void each_piece(std::uint64_t address, std::size_t size, Access access, Visit visit);

        void add_extent(std::vector<Extent> &extents, Bytes piece) const;

        GuestMemory &memory_;
        std::uint64_t generation_;
    };

    explicit GuestMemory(Miss miss);

    void set_regions(std::vector<Region> regions);
    /// Until revoke(), addresses aren't translated.
    void use_physical_addresses();
    /// Throws EPROTO if the front end's `address` is in no region.
    std::uint64_t guest_address_of(std::uint64_t address);
    /// `target` is the front end's address.
    void update(std::uint64_t address, std::uint64_t size, std::uint64_t target);
    void invalidate(std::uint64_t address, std::uint64_t size);
    void revoke();

private:
    using Translations = std::map<std::uint64_t, std::span<std::byte>>;
    struct PendingMiss {
        std::uint64_t address;
        Access access;
        bool identity = false; ///< the answer was the same address
    };

    [[nodiscard]] std::span<std::byte> lookup(std::uint64_t address, Access access) const;
    /// Nothing if the IOMMU refuses.
    std::optional<PendingMiss> ask(std::uint64_t address, Access access, std::uint64_t generation);
    bool translate(std::uint64_t address, Access access, std::uint64_t generation);
    void check(std::uint64_t generation) const;
    [[nodiscard]] std::unique_lock<FifoSemaphore> admit_copy(std::size_t size);
    std::unique_lock<std::shared_mutex> lock_alone();
    std::shared_lock<std::shared_mutex> lock_shared();

    Miss miss_;
    /// Large copies leave one core to the guest's CPUs. Taken before all that follow.
    FifoSemaphore large_copies_;
    FifoLock miss_lock_; ///< one IOTLB miss at a time; taken before the mutexes
    /// A writer holds it while it waits for mutex_, which would let readers pass for ever.
    std::mutex turnstile_;
    std::shared_mutex mutex_; ///< protects all below; shared while guest memory is touched
    std::vector<Region> regions_;
    std::array<Translations, 2> translations_; ///< by Access; those of one kind never overlap
    std::optional<PendingMiss> pending_miss_;
    enum class Mode : std::uint8_t { unknown, translated, physical } mode_ = Mode::unknown;
    std::vector<std::weak_ptr<ClientPages>> client_pages_;
    std::uint64_t generation_ = 0;
};

} // namespace het::devd::vhost
