// SPDX-License-Identifier: MIT
#include "credentials.hpp"

#include "processes.hpp"

#include <linux/capability.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include <sstream>

namespace het::schedd {
namespace {

std::vector<gid_t> groups_of(int socket) {
    socklen_t size = 0;
    gid_t none = 0;
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, &none, &size); // fails, but sets the size
    std::vector<gid_t> groups(size / sizeof(gid_t));
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) {
        groups.clear();
    }
    return groups;
}

/// The socket carries no capabilities, so they are the process's as it is now. They don't count if
/// it has become another user since, or has them only in a user namespace of its own.
bool has_sys_nice(const ucred &peer) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, peer.pid};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    if (peer.pid == 0 || syscall(SYS_capget, &header, sets.data()) != 0 ||
        (sets[0].effective & CAP_TO_MASK(CAP_SYS_NICE)) == 0) {
        return false;
    }
    const std::string status = read_process_file(std::to_string(peer.pid), "status");
    std::istringstream line(status.substr(std::min(status.rfind("\nUid:"), status.size())));
    std::string label;
    uid_t real = 0;
    uid_t effective = 0;
    return line >> label >> real >> effective && effective == peer.uid &&
           read_process_file(std::to_string(peer.pid), "uid_map") ==
               read_process_file("self", "uid_map");
}

} // namespace

Credentials Credentials::of_peer(int socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
        throw core::file_error("identify", "a client");
    }
    Credentials result{peer.pid, peer.uid, groups_of(socket), has_sys_nice(peer)};
    result.groups.push_back(peer.gid);
    result.name = name_of_process(peer.pid);
    return result;
}

core::Descriptor Credentials::open_process() const {
    return core::Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

bool Credentials::may_be_realtime(std::optional<gid_t> realtime_group) const {
    return sys_nice || (realtime_group && std::ranges::count(groups, *realtime_group) != 0);
}

bool Credentials::trusted() const { return uid == 0 || uid == geteuid(); }

} // namespace het::schedd
