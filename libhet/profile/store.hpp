// SPDX-License-Identifier: MIT
#pragma once

#include "policy/history.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace het::core {

/// All that has been learned of one device.
struct Learned {
    std::optional<policy::DeviceProfile> profile;
    /// By a kernel's fingerprint, or by link kind.
    std::map<std::uint64_t, policy::History> histories;
};

/// By a text that names the hardware and its driver.
using Knowledge = std::map<std::string, Learned>;

/// A file that doesn't exist has nothing. Throws if it can't be read.
Knowledge load_profiles(const std::filesystem::path &file);

/// Writes the profiles that are present and the size classes that have changed, in one transaction,
/// and keeps the rest. Throws if it can't.
void save_profiles(const std::filesystem::path &file, const Knowledge &knowledge);

} // namespace het::core
