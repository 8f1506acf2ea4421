// SPDX-License-Identifier: MIT
#pragma once

#include "engines/engine.hpp"

#include <atomic>

namespace het::core::cpu {

/// Runs a kernel's C or C++ function over pieces of the slice.
class NativeProgram final : public HostProgram {
public:
    void run(const Launch &launch, Team &team) override;

private:
    /// From the latest run. The first takes all the cores that it can use.
    std::atomic<double> seconds_per_item_{1};
};

} // namespace het::core::cpu
