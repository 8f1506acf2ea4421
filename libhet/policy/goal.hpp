// SPDX-License-Identifier: MIT
#pragma once

#include "policy/energy.hpp"

#include <array>
#include <optional>
#include <string_view>

namespace het::core::policy {

struct NamedGoal {
    std::string_view name;
    het_goal goal;
    Weights weights;
};

/// Balanced gives up a second to save 100 joules.
inline constexpr std::array<NamedGoal, 3> named_goals{{{"time", HET_GOAL_TIME, {1, 0}},
                                                       {"energy", HET_GOAL_ENERGY, {0, 1}},
                                                       {"balanced", HET_GOAL_BALANCED, {1, 0.01}}}};

/// Nothing for HET_GOAL_DEFAULT and HET_GOAL_WEIGHTS, whose weights come from elsewhere.
constexpr std::optional<Weights> weights_of(het_goal goal) {
    for (const auto &named : named_goals) {
        if (named.goal == goal) {
            return named.weights;
        }
    }
    return std::nullopt;
}

} // namespace het::core::policy
