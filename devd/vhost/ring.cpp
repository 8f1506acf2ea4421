// SPDX-License-Identifier: MIT
#include "vhost/ring.hpp"

#include <linux/virtio_ring.h>

#include <utility>

namespace het::devd::vhost {

Ring::Ring(GuestMemory::Accessor &memory, const Layout &layout) : memory_(memory), layout_(layout) {
    if (!std::has_single_bit(layout.size) || layout.size > 1U << 15U) {
        throw Error(EPROTO, "a ring can't have {} entries", layout.size);
    }
}

template <class T> T Ring::read(std::uint64_t address) {
    T value{};
    memory_.read(address, std::as_writable_bytes(std::span(&value, 1)));
    return value;
}

std::optional<Ring::Buffer> Ring::peek(Access access) {
    // Not in the constructor, which runs while the front end can't translate.
    if (!std::exchange(positioned_, true)) {
        position_ = memory_.load_index(layout_.used + offsetof(vring_used, idx));
    }
    const std::uint16_t waiting =
        memory_.load_index(layout_.available + offsetof(vring_avail, idx)) - position_;
    if (waiting == 0) {
        return std::nullopt;
    }
    const auto head = read<std::uint16_t>(layout_.available + offsetof(vring_avail, ring) +
                                          position_ % layout_.size * sizeof(std::uint16_t));
    if (waiting > layout_.size || head >= layout_.size) {
        throw Error(EPROTO, "a ring of {} offers {} buffers, from number {}", layout_.size, waiting,
                    head);
    }
    const auto descriptor = read<vring_desc>(layout_.descriptors + head * sizeof(vring_desc));
    if (descriptor.flags != (access == Access::write ? VRING_DESC_F_WRITE : 0)) {
        throw Error(EPROTO, "a descriptor has the flags {:#x}", descriptor.flags);
    }
    return Buffer{head, descriptor.addr, descriptor.len};
}

void Ring::give_back(const Buffer &buffer, std::uint32_t written) {
    const vring_used_elem entry{buffer.head, written};
    memory_.write(layout_.used + offsetof(vring_used, ring) +
                      position_ % layout_.size * sizeof entry,
                  bytes_of(entry));
    memory_.store_index(layout_.used + offsetof(vring_used, idx), ++position_);
}

void Ring::want_kicks(bool wanted) {
    memory_.store_index(layout_.used + offsetof(vring_used, flags),
                        wanted ? 0 : VRING_USED_F_NO_NOTIFY);
}

bool Ring::wants_interrupt() {
    return (memory_.load_index(layout_.available + offsetof(vring_avail, flags)) &
            VRING_AVAIL_F_NO_INTERRUPT) == 0;
}

std::optional<std::vector<std::byte>> Ring::take(std::size_t max_size) {
    const auto buffer = peek(Access::read);
    if (!buffer) {
        return std::nullopt;
    }
    if (buffer->size > max_size) {
        throw Error(EPROTO, "a command has {} bytes, more than {}", buffer->size, max_size);
    }
    std::vector<std::byte> contents(buffer->size);
    memory_.read(buffer->address, contents);
    give_back(*buffer, 0);
    return contents;
}

bool Ring::give(Bytes message) {
    const auto buffer = peek(Access::write);
    if (!buffer) {
        return false;
    }
    if (buffer->size < message.size()) {
        throw Error(EPROTO, "a buffer of {} bytes can't hold a message of {}", buffer->size,
                    message.size());
    }
    memory_.write(buffer->address, message);
    give_back(*buffer, message.size());
    return true;
}

} // namespace het::devd::vhost
