// SPDX-License-Identifier: MIT
#pragma once

#include "../harness.hpp"

namespace bench {

/// Each boots a guest. The first is on the host's CPU, and the second on its GPU.
void driver_on_cpu(Report &report);
void driver_on_gpu(Report &report);

} // namespace bench
