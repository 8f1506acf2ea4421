// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/cluster.hpp"
#include "hal/engine.hpp"
#include "policy/energy.hpp"
#include "policy/terms.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace het::core {

/// What a context is created with.
struct RuntimeOptions {
    std::vector<std::string> engines; ///< in order of preference
    bool engines_chosen = false;      ///< by the user, who then wants to hear if one is missing
    unsigned cpu_threads = 1;
    /// The host's cores, the fastest first. Empty: those that this process may use.
    std::vector<cpu::Cluster> clusters;
    std::optional<policy::Weights> weights;
    std::optional<Seconds> deadline;
    bool checks_all = false; ///< HET_CONTEXT_CHECK
    policy::Terms terms;
    bool class_is_imposed = false, weight_is_imposed = false; ///< by `het exec`
    std::uint64_t device_memory_bytes = UINT64_MAX;           ///< the most to hold on each
    std::filesystem::path store;                              ///< empty: nothing is kept
    Seconds save_every{30};
    std::filesystem::path trace_dir;   ///< empty: no trace
    std::filesystem::path record_dir;  ///< empty: no workload is written
    std::filesystem::path energy_file; ///< empty: there is none
    std::filesystem::path system_root; ///< where /sys is; empty: ask neither it nor NVML of energy
    EngineOptions engine_options;
    /// Adds devices that come from no plug-in.
    std::function<void(Devices &)> more_devices;
    /// The time that jobs are placed by. A test can give it another source.
    Clock::time_point (*now)() = Clock::now;
};

} // namespace het::core
