// SPDX-License-Identifier: MIT
#pragma once

#include "base/handle.hpp"
#include "budget.hpp"

#include <shared_mutex>
#include <span>

namespace het::devd {

/// The pages of a registered memory, which are a client's own, mapped here in one piece. Any thread
/// may call it.
class ClientPages {
public:
    /// `extents` stands for the mappings that it will have. Its address is `phase` past a huge
    /// page's start, so that a file's huge pages can be mapped whole.
    ClientPages(std::size_t size, Budget::Charge extents, std::size_t phase = 0);

    /// Puts a part of `file` at `at`.
    void map(std::size_t at, std::size_t size, int file, std::uint64_t offset);
    [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

    /// To be held while a GPU copies to or from the pages, which it does by their physical address.
    /// Throws ESHUTDOWN once they are revoked.
    [[nodiscard]] std::shared_lock<std::shared_mutex> hold_for_dma();
    /// Waits for such copies, and puts pages of the daemon's own in the client's place. A kernel
    /// that is running on the CPU goes on in those.
    void revoke();

private:
    Budget::Charge extents_;
    core::Mapped<> reserved_;
    std::span<std::byte> bytes_;
    std::atomic<bool> revoked_ = false;
    std::shared_mutex mutex_;
};

} // namespace het::devd
