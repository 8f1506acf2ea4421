// SPDX-License-Identifier: MIT
// What the work monitor tells the rest of the daemon; see Machine::observe().
#pragma once

#include "base/units.hpp"

#include <sys/types.h>

#include <map>
#include <string>

namespace het::schedd {

/// Totals for one device since the monitor began, which don't rest on what programs report.
struct Observed {
    /// Of all launches, whoever made them. What the clients don't account for is foreign load.
    core::Seconds busy{};
    /// Of that, each process's. Where it is empty, the clients' own reports serve.
    std::map<pid_t, core::Seconds> processes;

    friend Observed operator+(Observed sum, const Observed &more) {
        sum.busy += more.busy;
        for (const auto &[pid, time] : more.processes) {
            sum.processes[pid] += time;
        }
        return sum;
    }
};

/// By the device's name.
using Observation = std::map<std::string, Observed, std::less<>>;

} // namespace het::schedd
