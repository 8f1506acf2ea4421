// SPDX-License-Identifier: MIT
#pragma once

#include "counters.h"

#include <filesystem>
#include <map>
#include <memory>

struct het_driver;

namespace het::bpf {

/// The BPF programs on het.ko's tracepoints. While one lives, the module can't be unloaded.
class Probe {
public:
    /// Loads and attaches the programs, and pins their map as `folder`/het_devices in place of any
    /// that a killed process left there. Throws std::system_error without root, het.ko or bpffs.
    explicit Probe(const std::filesystem::path &folder = "/sys/fs/bpf/het");
    Probe(const Probe &) = delete;
    Probe &operator=(const Probe &) = delete;
    ~Probe();

    /// By the N of /dev/accel/accelN. A device that has done nothing yet is left out.
    [[nodiscard]] std::map<unsigned, het_counters> read() const;

private:
    std::unique_ptr<het_driver, void (*)(het_driver *)> skeleton_;
    std::filesystem::path pin_;
};

} // namespace het::bpf
