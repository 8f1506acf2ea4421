// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/ptx/code.hpp"

#include <string_view>

namespace het::core::cuda::ptx {

/// The parts of `text` between any of `separators`, without empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// What an opcode such as "ld.global.v4.f32" means. The operands are left to the caller.
Instruction decode(std::string_view opcode);

} // namespace het::core::cuda::ptx
