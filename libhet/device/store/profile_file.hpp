// SPDX-License-Identifier: MIT
#pragma once

#include "policy/history.hpp"
#include "policy/power_fit.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace het::core {

/// All that has been learned of one device.
struct Learned {
    std::optional<policy::DeviceProfile> profile;
    /// By a kernel's fingerprint, or by link kind.
    std::map<std::uint64_t, policy::History> histories;
    std::vector<policy::Window> windows; ///< of its energy counter, oldest first
    /// To save: how long it last took to open, for a profile that is stored already.
    std::optional<Seconds> start;
};

/// By a text that names the hardware and its driver.
using ProfileData = std::map<std::string, Learned>;

// All of these throw an Error that names the file, EBADMSG if it is damaged.

/// A file that doesn't exist has nothing. An older format is read as it is, and migrated by a save.
ProfileData load_profiles(const std::filesystem::path &file);

/// In one transaction: replaces the profiles that are present, and adds the windows and the samples
/// that the file doesn't have yet. So what other processes have saved meanwhile stays.
void save_profiles(const std::filesystem::path &file, const ProfileData &profiles);

/// Throws if saving would, without changing what the file holds or waiting for the disk.
void check_writable(const std::filesystem::path &file);

} // namespace het::core
