// SPDX-License-Identifier: MIT
#pragma once

#include "board/snapshot.hpp"
#include "bpf/probe.hpp"

namespace het::schedd {

/// The probe's map, under the names that libhet gives the devices.
std::vector<core::board::Counter> name_counters(const std::map<unsigned, het_counters> &devices);

/// Watches het.ko through the BPF probe, where it can. No failure of the probe gets past it.
class Monitor {
public:
    /// Does nothing if attached already. Logs why it can't attach, unless it said the same before.
    void attach();

    core::board::Activity read();

private:
    void give_up(std::string reason);

    std::optional<bpf::Probe> probe_;
    std::string reason_;
};

} // namespace het::schedd
