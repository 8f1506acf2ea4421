// SPDX-License-Identifier: MIT
#pragma once

#include "base/traits.hpp"
#include "engines/cuda/ptx/code.hpp"

namespace het::core::cuda::ptx {

/// Follows one work-item through a structured function, from `slots` with the inputs filled in.
/// Where it can't tell which way the item goes, each way gets an equal share. It takes what it
/// spends, about one for an instruction, from `budget`, and gives nothing if that runs out.
std::optional<Traits> walk(const Function &function, std::vector<Value> slots,
                           std::int64_t &budget);

} // namespace het::core::cuda::ptx
