// SPDX-License-Identifier: MIT
// Unmodified PyTorch, JAX and CuPy programs under `het exec`, against the same in plain CUDA.
#pragma once

#include "tenant.hpp"

namespace bench::exec {

/// Asks the report about "alone", "latency", "power", "weights" and "joules".
void unmodified_programs(Report &report);
/// Short runs of the latency benchmark, with other settings of het-schedd.
void latency_settings(Report &report);

void alone(Rig &rig);
void requests(Rig &rig, bool latency, bool power);
void requests_with_settings(Rig &rig);
void weights(Rig &rig);
void joules(Rig &rig);

} // namespace bench::exec
