// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

namespace het::core::cpu {

/// Runs a kernel's C or C++ function.
std::unique_ptr<HostProgram> make_native_program();
/// Compiles the kernel's OpenCL C to machine code for the host's cores.
std::unique_ptr<HostProgram> compile_source(const Kernel &kernel, const Extent &group);

} // namespace het::core::cpu
