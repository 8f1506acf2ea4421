// SPDX-License-Identifier: MIT
// libhet's engines, without its runtime: the daemon never chooses where a job goes.
#pragma once

#include "hal/engine.hpp"

namespace het::devd {

struct DeviceChoice {
    std::string name = "cpu0"; ///< as `het devices` prints it; "gpu0/opencl" insists on an engine
    unsigned threads = 0;      ///< of the CPU; 0: as many as are allowed
    bool share_host_memory = true; ///< as in EngineOptions
};

struct FoundDevice {
    std::string name; ///< with its engine
    std::unique_ptr<core::Device> device;
};

/// Returns the device unopened, or throws ENOENT. It loads no engine that comes after the one that
/// it finds.
FoundDevice find_device(const DeviceChoice &choice);

/// Lists each processor that some engine can use.
std::vector<std::string> processor_names();

/// A path to libhet's plug-ins that still works once a worker has become a user who can't enter the
/// folders above them. find_device() makes the first call.
const std::filesystem::path &plugin_folder();

} // namespace het::devd
