// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"
#include "sensors.hpp"

#include <list>

namespace het::schedd {

/// The programs that `het exec` has started, and the CPU time of every process that is listed.
class Programs {
public:
    /// `launcher` is a `het exec` that is about to become its program. That is listed until its
    /// first process ends, whether or not it ever uses a device.
    void add(const Client &launcher);
    void drop_ended();
    void take(const Readings &readings);

    /// Adds their first processes to `pids`.
    void list(std::set<pid_t> &pids) const;
    /// The first process of the client's program, or 0.
    [[nodiscard]] pid_t first_process(const Client &client) const;
    /// Adds a row for each that has none, and the figures of its process to every row.
    void describe(std::vector<board::ProgramUse> &rows) const;

private:
    struct Program {
        std::uint64_t id;
        board::ProgramUse row;
        core::Descriptor process; ///< a pidfd
    };
    struct Process {
        ProcessTime time;
        core::Joules energy;
    };

    std::list<Program> programs_;
    std::map<pid_t, Process> processes_;
};

} // namespace het::schedd
