// SPDX-License-Identifier: MIT
#include "packet.hpp"

#include <sys/socket.h>

#include <array>

namespace het::devd {

void send_packet(const Descriptor &socket, Bytes bytes, const Descriptor &file) {
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
    const cmsghdr rights{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int fd = file.get();
    std::memcpy(control.data(), &rights, sizeof rights);
    std::memcpy(&control[CMSG_LEN(0)], &fd, sizeof fd);
    for (bool with_file = fd >= 0; !bytes.empty(); with_file = false) {
        iovec data{const_cast<std::byte *>(bytes.data()), bytes.size()};
        const msghdr message{.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = with_file ? control.data() : nullptr,
                             .msg_controllen = with_file ? control.size() : 0};
        bytes =
            bytes.subspan(checked(TEMP_FAILURE_RETRY(sendmsg(socket.get(), &message, MSG_NOSIGNAL)),
                                  "can't write to a socket"));
    }
}

std::size_t receive_packet(const Descriptor &socket, std::span<std::byte> into,
                           std::vector<Descriptor> &files) {
    constexpr std::size_t max_files = 8;
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(max_files * sizeof(int))> control{};
    iovec data{into.data(), into.size()};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const auto got = TEMP_FAILURE_RETRY(recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC));
    if (got < 0 && errno == ECONNRESET) {
        return 0;
    }
    checked(got, "can't read from a socket");
    const cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
        const Bytes list = Bytes(control).first(rights->cmsg_len);
        for (std::size_t at = CMSG_LEN(0); at < list.size(); at += sizeof(int)) {
            files.emplace_back(decode<int>(list, at));
        }
    }
    return got;
}

} // namespace het::devd
