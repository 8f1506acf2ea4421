// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

namespace het::core::cpu {

/// Some of the host's cores, for native variants and the built-ins. `capacity` is a Cluster's.
std::unique_ptr<Device> make_device(unsigned cores, unsigned capacity = 1024);

} // namespace het::core::cpu

/// From the plug-in het-cpu-kernels, which keeps OpenBLAS out of programs that don't need it.
extern "C" [[gnu::visibility("default")]] void
het_cpu_builtin(const het::core::Kernel &kernel, std::unique_ptr<het::core::Program> &program);
