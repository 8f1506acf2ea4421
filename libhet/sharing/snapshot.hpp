// SPDX-License-Identifier: MIT
// The board's contents, and the limits that a reader checks them against.
#pragma once

#include "policy/energy.hpp"
#include "policy/profile.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace het::core::board {

inline constexpr std::size_t max_devices = 64;
inline constexpr std::size_t max_profiles = 32;
inline constexpr std::size_t max_states = 32;
inline constexpr std::size_t max_counters = 512;
inline constexpr std::size_t max_name = 31;
/// Bounds every weight, capacity and power, so that no cost made of them overflows.
inline constexpr double max_number = 1e12;

/// What het-schedd says of one device.
struct DeviceEntry {
    std::optional<policy::EnergyModel> energy;
};

/// What has been found out about a device once, for all programs.
struct MachineProfile {
    policy::DeviceProfile profile;
    std::optional<policy::EnergyModel> energy; ///< Linux's, or fitted to a counter
};

/// Hashes a device's key in the profile store. The result is the same in every build.
constexpr std::uint64_t hash_key(std::string_view key) {
    std::uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (const char c : key) {
        hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    }
    return hash;
}

/// One consistent reading of the board. As constructed, it is a program's private board.
struct Snapshot {
    policy::Weights weights;
    std::optional<Watts> machine_idle;
    std::map<std::string, DeviceEntry, std::less<>> devices; ///< by name, in lower case
    std::map<std::uint64_t, MachineProfile> profiles;        ///< by hash_key()
};

/// A total that the BPF probe keeps for one device.
struct Counter {
    std::string device;
    std::string name;
    std::uint64_t value = 0;

    friend bool operator==(const Counter &, const Counter &) = default;
};

/// What het-schedd observes.
struct Activity {
    bool probe_attached = false;
    bool driver_attached = false; ///< the probe is, to het.ko's tracepoints too
    std::vector<Counter> counters;

    friend bool operator==(const Activity &, const Activity &) = default;
};

/// From 0 to max_number, which a NaN is not.
constexpr bool valid_number(double number) { return number >= 0 && number <= max_number; }

/// From 1 to max_name lower-case letters, digits, '_' and '-'.
constexpr bool valid_name(std::string_view name) {
    return !name.empty() && name.size() <= max_name &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") ==
               std::string_view::npos;
}

} // namespace het::core::board
