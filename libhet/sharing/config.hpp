// SPDX-License-Identifier: MIT
// The TOML file that Documentation/schedd.md describes.
#pragma once

#include "policy/goal.hpp"
#include "policy/sharing.hpp"
#include "sharing/snapshot.hpp"

#include <string>
#include <string_view>

namespace het::core::board {

inline constexpr std::size_t max_config_bytes = 256U << 10U;
/// Bounds how deep dotted keys can nest, which the parser doesn't.
inline constexpr std::size_t max_config_dots = 8192;

/// What a client without CAP_SYS_NICE may ask for.
struct Rights {
    std::optional<unsigned> realtime_group;
    unsigned max_weight = policy::Terms{}.weight;
};

/// What goes on the board as it is, and what only the daemon needs.
struct Config : Snapshot {
    policy::SharingRules rules;
    Rights rights;
    std::map<std::string, Watts, std::less<>> budgets; ///< by device
    /// The weights on battery, when hot, and under a budget that holds work back.
    policy::Weights saving = policy::weights_of(HET_GOAL_BALANCED).value_or(policy::Weights{});
    double limit_celsius = 90;
    bool lower_cpu_frequencies = false;
    std::uint16_t metrics_port = 0; ///< 0: none
};

/// Gives what the board can hold, or throws an Error that reads "FILE:LINE: KEY: cause".
Config parse_config(std::string_view text, const std::string &file);

Config load_config(const std::string &file);

} // namespace het::core::board
