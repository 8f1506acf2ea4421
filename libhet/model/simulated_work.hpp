// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"
#include "model/timing.hpp"

namespace het::core::simulated {

/// All but the amounts.
model::Work work_of(const Kernel &kernel);
model::Work work_of(const Launch &launch);

} // namespace het::core::simulated
