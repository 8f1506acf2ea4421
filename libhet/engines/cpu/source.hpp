// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

namespace het::core::cpu {

/// The kernel's OpenCL C, as machine code for the host's cores.
std::unique_ptr<HostProgram> compile_source(const Kernel &kernel, const Extent &group);

} // namespace het::core::cpu
