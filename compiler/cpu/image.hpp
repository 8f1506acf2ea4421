// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

namespace het::compiler::cpu {

/// Links one position-independent x86-64 ELF object by itself, so that neither the helper nor the
/// program needs a linker. Calls of other functions go through addresses that the loader fills in.
CpuCode link_image(const std::string &object);

} // namespace het::compiler::cpu
