// SPDX-License-Identifier: MIT
#pragma once

#include "policy/energy.hpp"

#include <array>
#include <filesystem>
#include <optional>
#include <string>

namespace het::schedd {

/// All zero: the host's cores.
using Uuid = std::array<std::uint8_t, 16>;

/// One of het.ko's devices.
struct AccelNode {
    std::string name;                                ///< such as "accel0"
    Uuid uuid{};                                     ///< of the processor behind it
    std::optional<core::policy::EnergyModel> energy; ///< as the device reports it
};

/// `root` is where /sys is.
std::vector<AccelNode> read_accel_nodes(const std::filesystem::path &root);

} // namespace het::schedd
