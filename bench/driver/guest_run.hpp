// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

/// Figures by the name that the guest gives them.
using GuestFigures = std::map<std::string, std::vector<double>>;

/// Boots the test VM with `options`, and runs `command` there, which prints lines of a name and a
/// number. After a line "turn NAME", the guest waits while `rival` is called with the name; its
/// result is filed under "host NAME". Neither string may hold a user's text.
GuestFigures run_guest(const std::string &options, const std::string &command,
                       const std::function<double(const std::string &)> &rival = {});

/// The memory that isn't shared of the guest's het-devd, in bytes, while the guest runs.
double devd_private_bytes();

} // namespace bench
