// SPDX-License-Identifier: MIT
// $HET_POLICY, through which `het exec` reaches a program's contexts:
// "class=batch,weight=25,goal=energy,deadline=0.1", or any of those.
#pragma once

#include "policy/energy.hpp"
#include "policy/terms.hpp"

#include <optional>

namespace het::core::board {

inline constexpr const char *overrides_variable = "HET_POLICY";

struct PolicyOverrides {
    std::optional<policy::Class> priority;
    std::optional<unsigned> weight;
    std::optional<policy::Weights> goal;
    std::optional<Seconds> deadline;

    /// With the defaults for what isn't set.
    [[nodiscard]] policy::Terms terms() const {
        const policy::Terms usual;
        return {priority.value_or(usual.priority), weight.value_or(usual.weight)};
    }

    /// Keys and words may be in any letter case. Throws EINVAL, naming the key.
    void set(std::string_view key, std::string_view value);
};

/// Of two values for one key, the later holds.
PolicyOverrides parse_overrides(std::string_view text);
/// Those of this process's environment.
PolicyOverrides read_overrides();

} // namespace het::core::board
