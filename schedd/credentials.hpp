// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace het::schedd {

/// Who a client was when it connected. Nothing here comes from the client but its name.
struct Credentials {
    pid_t pid = 0; ///< 0 if it is outside the daemon's namespace
    uid_t uid = 0;
    std::vector<gid_t> groups;
    bool sys_nice = false; ///< it has CAP_SYS_NICE in the daemon's user namespace
    std::string name;

    /// Throws an Error if the kernel doesn't say.
    static Credentials of_peer(int socket);

    /// A pidfd, which is empty if the process has ended or is outside the namespace.
    [[nodiscard]] core::Descriptor open_process() const;
    [[nodiscard]] bool may_be_realtime(std::optional<gid_t> realtime_group) const;
    /// Whether its names and measurements of devices may serve the whole machine.
    [[nodiscard]] bool trusted() const;
};

} // namespace het::schedd
