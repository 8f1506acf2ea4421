// SPDX-License-Identifier: MIT
#pragma once

#include "engines/engine.hpp"
#include "graph/job.hpp"

#include <functional>

namespace het::core {

/// Runs a request on the device under test, waits for it, and says what the device did.
using RunRequest = std::function<Share(std::unique_ptr<Request>)>;

/// Times built-in kernels, copies and probes, at sizes that grow until they take some milliseconds.
/// It goes through the paths that jobs take, so it sees the overheads that they will.
policy::DeviceProfile measure_device(const Device &device, policy::DeviceProfile profile,
                                     const RunRequest &run);

} // namespace het::core
