// SPDX-License-Identifier: MIT
#include "vhost/channel.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>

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

bool Channel::fill(std::span<std::byte> into, std::vector<Fd> &fds) {
    while (!into.empty()) {
        alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(max_fds * sizeof(int))> control{};
        iovec data{into.data(), into.size()};
        msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
        const auto got = TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &message, MSG_CMSG_CLOEXEC));
        if (got == 0 || (got < 0 && errno == ECONNRESET)) {
            return false;
        }
        into = into.subspan(checked(got, "can't read from the front end"));

        const cmsghdr *rights = CMSG_FIRSTHDR(&message);
        if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
            const Bytes list = Bytes(control).first(rights->cmsg_len);
            for (std::size_t at = CMSG_LEN(0); at < list.size(); at += sizeof(int)) {
                fds.emplace_back(decode<int>(list, at));
            }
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
    for (Bytes left = whole; !left.empty();) {
        left = left.subspan(checked(
            TEMP_FAILURE_RETRY(::send(socket_.get(), left.data(), left.size(), MSG_NOSIGNAL)),
            "can't write to the front end"));
    }
}

} // namespace het::devd::vhost
