// SPDX-License-Identifier: MIT
// What the kernel says of the processes that the daemon lists.
#pragma once

#include "base/units.hpp"

#include <sys/types.h>

#include <map>
#include <set>
#include <string>

namespace het::schedd {

struct ProcessTime {
    std::string name;
    /// Its own, and that of its descendants, living or not, but for those that are listed too.
    core::Seconds cpu{};
};

/// Leaves out those that have ended.
std::map<pid_t, ProcessTime> read_process_times(const std::set<pid_t> &listed);

/// All of /proc/PROCESS/FILE. These two are empty if there is no such process.
std::string read_process_file(std::string_view process, std::string_view file);
std::string name_of_process(pid_t pid);

} // namespace het::schedd
