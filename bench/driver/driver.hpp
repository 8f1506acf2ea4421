// SPDX-License-Identifier: MIT
#pragma once

#include "../harness.hpp"

namespace bench {

/// Each boots guests.
void driver_on_cpu(Report &report);
void driver_on_gpu(Report &report);
void driver_energy(Report &report);
void driver_bystander(Report &report);

} // namespace bench
