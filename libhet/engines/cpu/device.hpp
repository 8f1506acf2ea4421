// SPDX-License-Identifier: MIT
#pragma once

#include "engines/engine.hpp"

namespace het::core::cpu {

/// The host's cores, for native variants and the built-ins.
std::unique_ptr<Device> make_device(unsigned cores);

} // namespace het::core::cpu

/// From the plug-in het-cpu-kernels, which keeps OpenBLAS out of programs that don't need it.
extern "C" [[gnu::visibility("default")]] void
het_cpu_builtin(const het::core::Kernel &kernel, std::unique_ptr<het::core::Program> &program);
