// SPDX-License-Identifier: MIT
#pragma once

#include "harness.hpp"

namespace bench {

/// The GPU's predicted energy against NVML's counter, and the goal `energy` against `time`.
void gpu_energy(Report &report);

} // namespace bench
