// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/ptx/code.hpp"

#include <span>

namespace het::core::cuda::ptx {

/// The instruction's result, whatever its guard says. An integer is extended to 64 bits by its top
/// bit, so that a counter that passes zero goes on in equal steps.
Value evaluate(const Instruction &instruction, std::span<const Value> slots);

/// By how much the first source of an integer comparison exceeds the second, if both are known.
std::optional<double> gap_of(const Instruction &comparison, std::span<const Value> slots);

/// What is known of a register that holds one or the other.
Value either(const Value &a, const Value &b);

} // namespace het::core::cuda::ptx
