// SPDX-License-Identifier: MIT
// Which CPUs a thread may run on.
#pragma once

#include <span>
#include <vector>

namespace het::core {

/// The calling thread's affinity mask, in rising order.
std::vector<unsigned> affinity_mask();

/// The CPUs of all of OpenMP's places, if it has bound the calling thread to one of them, as
/// OMP_PROC_BIND does to the main thread when the program is loaded. Otherwise empty.
std::vector<unsigned> openmp_cpus();

/// Those, or else the calling thread's affinity mask.
std::vector<unsigned> allowed_cpus();

/// Keeps the calling thread on `cpus`, unless none of them is allowed. Returns whether it did.
bool bind_thread(std::span<const unsigned> cpus);

} // namespace het::core
