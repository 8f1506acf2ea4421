// SPDX-License-Identifier: MIT
#include "vhost/channel.hpp"

#include "packet.hpp"

#include <algorithm>

namespace het::devd::vhost {
namespace {

constexpr std::uint32_t version = 1;
constexpr std::uint32_t version_mask = 3;
constexpr std::size_t max_payload = 4096;
constexpr std::size_t max_fds = 8;

struct Header {
    std::uint32_t request, flags, size;
};

} // namespace

bool Channel::fill(std::span<std::byte> into, std::vector<Descriptor> &fds) {
    while (!into.empty()) {
        const std::size_t got = receive_packet(socket_, into, fds);
        if (got == 0) {
            return false;
        }
        into = into.subspan(got);
        if (fds.size() > max_fds) {
            throw Error(EPROTO, "a message comes with more than {} descriptors", max_fds);
        }
    }
    return true;
}

std::optional<Message> Channel::receive() {
    Header header{};
    Message message;
    if (!fill(std::as_writable_bytes(std::span(&header, 1)), message.fds)) {
        return std::nullopt;
    }
    if ((header.flags & version_mask) != version || header.size > max_payload) {
        throw Error(EPROTO, "not a vhost-user message: flags {:#x}, {} bytes", header.flags,
                    header.size);
    }
    message.request = header.request;
    message.flags = header.flags;
    message.payload.resize(header.size);
    if (!fill(message.payload, message.fds)) {
        throw Error(EPROTO, "the front end hung up inside a message");
    }
    return message;
}

void Channel::send(std::uint32_t request, std::uint32_t flags, Bytes payload) {
    const Header header{request, flags | version, static_cast<std::uint32_t>(payload.size())};
    std::vector<std::byte> whole(sizeof header + payload.size());
    std::memcpy(whole.data(), &header, sizeof header);
    std::ranges::copy(payload, whole.begin() + sizeof header);
    send_packet(socket_, whole);
}

} // namespace het::devd::vhost
