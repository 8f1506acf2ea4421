// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job_desc.hpp"
#include "hal/engine.hpp"

#include <functional>

namespace het::core {

/// Runs a job on the device under test, waits for it, and says what the device did.
using RunJob = std::function<Share(JobDesc)>;

/// Times built-in kernels, copies and probes, at sizes that grow until they take some milliseconds.
/// It goes through the paths that jobs take, so it sees the overheads that they will.
policy::DeviceProfile measure_device(const Device &device, policy::DeviceProfile profile,
                                     const RunJob &run);

/// Submits jobs for the device under test, waits for all, and returns whether none has failed.
using RunTogether = std::function<bool(std::vector<JobDesc>)>;

/// The bytes a second of one pinned buffer going up while another comes down, or 0 if that fails.
double measure_both_ways(const DeviceInfo &device, const RunTogether &run);

} // namespace het::core
