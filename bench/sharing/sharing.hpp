// SPDX-License-Identifier: MIT
#pragma once

#include "../harness.hpp"

namespace bench::sharing {

/// Asks the report about "overhead", "share", "latency" and "power".
void between_processes(Report &report);
/// Short runs of the latency benchmark, with other settings of het-schedd.
void latency_settings(Report &report);

} // namespace bench::sharing
