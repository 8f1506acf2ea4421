// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/pieces.hpp"

namespace het::core::cpu {

/// Runs a kernel's C or C++ function over pieces of the slice.
class NativeProgram final : public HostProgram {
public:
    void run(const Launch &launch, Team &team) override;

private:
    Pieces pieces_;
};

} // namespace het::core::cpu
