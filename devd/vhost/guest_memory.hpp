// SPDX-License-Identifier: MIT
#pragma once

#include "base/handle.hpp"
#include "dma.hpp"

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
    /// `address` is where the front end has it.
    Region(int fd, std::uint64_t offset, std::uint64_t size, std::uint64_t address);

    /// What there is of the `size` bytes at the front end's `address`.
    [[nodiscard]] std::span<std::byte> find(std::uint64_t address, std::uint64_t size) const;

private:
    std::uint64_t address_;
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

    private:
        template <class Visit>
        void each_piece(std::uint64_t address, std::size_t size, Access access, Visit visit);

        GuestMemory &memory_;
        std::uint64_t generation_;
    };

    explicit GuestMemory(Miss miss) : miss_(std::move(miss)) {}

    void set_regions(std::vector<Region> regions);
    /// `target` is the front end's address.
    void update(std::uint64_t address, std::uint64_t size, std::uint64_t target);
    void invalidate(std::uint64_t address, std::uint64_t size);
    void revoke();

private:
    using Translations = std::map<std::uint64_t, std::span<std::byte>>;
    struct PendingMiss {
        std::uint64_t address;
        Access access;
    };

    [[nodiscard]] std::span<std::byte> lookup(std::uint64_t address, Access access) const;
    bool translate(std::uint64_t address, Access access);

    Miss miss_;
    std::mutex miss_mutex_;   ///< one IOTLB miss at a time; taken before mutex_
    std::shared_mutex mutex_; ///< protects all below; shared while guest memory is touched
    std::vector<Region> regions_;
    std::array<Translations, 2> translations_; ///< by Access; those of one kind never overlap
    std::optional<PendingMiss> pending_miss_;
    std::uint64_t generation_ = 0;
};

} // namespace het::devd::vhost
