// SPDX-License-Identifier: MIT
#pragma once

#include "vhost/guest_memory.hpp"

#include <atomic>

namespace het::devd::vhost {

/// The device's side of a split virtqueue whose buffers are single descriptors. It gives each one
/// back before it takes the next, so the ring's own used index is all the state there is, and a
/// new process can go on where a killed one stopped. One thread uses it at a time.
class Ring {
public:
    struct Layout {
        std::uint32_t size = 0;
        std::uint64_t descriptors = 0, available = 0, used = 0;
    };

    Ring(GuestMemory::Accessor &memory, const Layout &layout);

    /// The next buffer's contents, or nothing if there is none. A broken ring throws.
    std::optional<std::vector<std::byte>> take(std::size_t max_size);
    /// Fills the next buffer, or returns false if there is none.
    bool give(Bytes message);

    /// After asking for kicks again, look once more: a buffer may have come without one.
    void want_kicks(bool wanted);
    /// Whether the driver wants an interrupt for what has been given back.
    bool wants_interrupt();

    /// Any thread may call it.
    [[nodiscard]] std::uint16_t position() const { return position_; }

private:
    struct Buffer {
        std::uint16_t head;
        std::uint64_t address;
        std::uint32_t size;
    };

    std::optional<Buffer> peek(Access access);
    void give_back(const Buffer &buffer, std::uint32_t written);
    template <class T> T read(std::uint64_t address);

    GuestMemory::Accessor &memory_;
    Layout layout_;
    bool positioned_ = false;
    std::atomic<std::uint16_t> position_ = 0;
};

} // namespace het::devd::vhost
