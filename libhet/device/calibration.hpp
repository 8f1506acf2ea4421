// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job_desc.hpp"
#include "hal/engine.hpp"

#include <functional>

namespace het::core {

/// Runs a task on the device under test, waits for it, and says what the device did.
using RunTask = std::function<Share(JobDesc)>;

/// Times built-in kernels, copies and probes, at sizes that grow until they take some milliseconds.
/// It goes through the paths that jobs take, so it sees the overheads that they will.
policy::DeviceProfile measure_device(const Device &device, policy::DeviceProfile profile,
                                     const RunTask &run);

} // namespace het::core
