// SPDX-License-Identifier: MIT
// The framing of vhost-user, as QEMU's docs/interop/vhost-user.rst specifies it.
#pragma once

#include "checked.hpp"
#include "dma.hpp"

#include <optional>
#include <vector>

namespace het::devd::vhost {

struct Message {
    static constexpr std::uint32_t is_reply = 1U << 2U;
    static constexpr std::uint32_t needs_reply = 1U << 3U;

    std::uint32_t request = 0;
    std::uint32_t flags = 0;
    std::vector<std::byte> payload;
    std::vector<Descriptor> fds;
};

/// One of the two sockets to the front end. Both calls block, and throw if the socket fails.
class Channel {
public:
    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

    /// Nothing if the other side has hung up between messages.
    std::optional<Message> receive();
    void send(std::uint32_t request, std::uint32_t flags, Bytes payload);

private:
    bool fill(std::span<std::byte> into, std::vector<Descriptor> &fds);

    Descriptor socket_;
};

} // namespace het::devd::vhost
