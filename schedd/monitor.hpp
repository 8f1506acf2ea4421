// SPDX-License-Identifier: MIT
#pragma once

#include "bpf/probe.hpp"
#include "observation.hpp"
#include "sharing/usage.hpp"

#include <mutex>
#include <thread>

namespace het::schedd {

/// One reading of the probe's maps.
struct Totals {
    std::map<unsigned, het_counts> driver;
    std::map<std::string, het_counts> engines;
    std::vector<std::pair<het_process_key, het_counts>> processes;
};

/// The totals by device, under the names that libhet gives them.
std::vector<core::board::Counter> name_counters(const Totals &all);

/// Any program can make up an engine's figures, or slow its own copies in the driver, so the counts
/// are taken as load and as nothing else.
Observation observation_of(const Totals &all);

/// Watches work through the BPF probe, where it can. It handles every failure of the probe.
class Monitor {
public:
    struct Reading {
        core::Clock::time_point time;
        core::board::Activity activity;
        Observation observation;
    };

    /// Attaches what it can, and logs why it can't attach the rest. With `pins`, the maps are
    /// pinned. The calling thread then gives up CAP_SYS_ADMIN, so it should be the only one yet.
    Monitor(bool attach, bool pins);

    /// What was attached at the start. het.ko's tracepoints follow once the module is loaded.
    [[nodiscard]] core::board::Activity first_activity() const { return first_activity_; }
    /// Returns the new reading, if any; there is one a second. A thread of its own reads the maps,
    /// which may be large.
    std::optional<Reading> take();
    /// That thread writes them to the map het_programs.
    void publish(const std::vector<core::board::ProgramUse> &programs);

private:
    void attach_late_driver();
    void work(const std::stop_token &stop);

    bpf::Probe probe_;
    bool attached_ = false;
    core::board::Activity first_activity_;
    // Once the thread runs, only it uses these two.
    bool tried_driver_ = false;
    bool driver_attached_ = false;
    std::mutex mutex_; ///< protects the next two
    std::optional<Reading> latest_;
    std::vector<core::board::ProgramUse> programs_;
    std::jthread thread_;
};

} // namespace het::schedd
