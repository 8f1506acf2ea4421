// SPDX-License-Identifier: MIT
#pragma once

#include "../harness.hpp"
#include "../sharing/crew.hpp"
#include "device/energy/counter.hpp"
#include "sharing/usage.hpp"

#include <deque>

namespace bench::exec {

using sharing::now;
using sharing::rest;

/// What all of these benchmarks have.
struct Rig {
    Report &report;
    std::unique_ptr<het::core::energy::Counter> energy; ///< of the first GPU
    sharing::Daemon daemon;
};

/// A tenant.py, under `het exec` or in plain CUDA.
class Tenant {
public:
    /// With no `options`, it runs without het. It starts to load the workloads in the background.
    Tenant(const Rig &rig, const std::vector<std::string> &options,
           const std::vector<std::string> &workloads, bool repeatable = false);

    /// Waits for the workloads. Returns the checksum of the last one.
    double await();
    void start(const std::string &workload) { process.tell("repeat {}", workload); }
    /// Returns its steps a second between those two times.
    double stop(double from, double to);
    double rate(const std::string &workload, double seconds);
    /// Its row for the GPU on the daemon's board.
    [[nodiscard]] het::core::board::ProgramUse use() const;

    sharing::Process process;
    double steps = 0; ///< between the last start() and stop()

private:
    std::filesystem::path runtime_dir_;
    std::size_t loading_;
    double pid_ = 0;
};

inline const std::vector<std::string> plain;
inline const std::vector<std::string> interactive{"--class", "interactive"};
inline const std::vector<std::string> batch{"--class", "batch"};

} // namespace bench::exec
