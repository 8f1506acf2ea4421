// SPDX-License-Identifier: MIT
#include "sharing/policy_overrides.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/goal.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace het::core::board {
namespace {

std::string trimmed(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
    return lower_case(text.substr(0, text.find_last_not_of(blank) + 1));
}

/// 0 unless all of `text` is one.
template <class T> T number_in(const std::string &text) {
    T number{};
    const char *const end = text.data() + text.size();
    return std::from_chars(text.data(), end, number).ptr == end ? number : T{};
}

} // namespace

void PolicyOverrides::set(std::string_view key, std::string_view value) {
    const std::string name = trimmed(key);
    const std::string word = trimmed(value);
    const auto require = [&](bool good, std::string_view what) {
        if (!good) {
            throw Error(EINVAL, "the {} must be {}, not {:?}", name, what, value);
        }
    };
    if (name == "class") {
        const auto *const found = std::ranges::find(policy::class_names, word);
        require(found != policy::class_names.end(), "realtime, interactive or batch");
        priority = static_cast<policy::Class>(found - policy::class_names.begin());
    } else if (name == "weight") {
        const auto number = number_in<unsigned>(word);
        require(number >= 1 && number <= policy::Terms::max_weight,
                fmt::format("a whole number from 1 to {}", policy::Terms::max_weight));
        weight = number;
    } else if (name == "goal") {
        const auto *const found =
            std::ranges::find(policy::named_goals, word, &policy::NamedGoal::name);
        require(found != policy::named_goals.end(), "time, energy or balanced");
        goal = found->weights;
    } else if (name == "deadline") {
        const auto seconds = number_in<double>(word);
        require(seconds > 0 && std::isfinite(seconds), "a number of seconds above 0");
        deadline = Seconds(seconds);
    } else {
        throw Error(EINVAL, "unknown key {:?}; there are class, weight, goal and deadline", key);
    }
}

PolicyOverrides parse_overrides(std::string_view text) {
    PolicyOverrides overrides;
    while (!text.empty()) {
        const std::string_view item = text.substr(0, text.find(','));
        text.remove_prefix(std::min(item.size() + 1, text.size()));
        const auto equals = std::min(item.find('='), item.size());
        try {
            if (!trimmed(item).empty()) {
                overrides.set(item.substr(0, equals),
                              item.substr(std::min(equals + 1, item.size())));
            }
        } catch (const Error &error) {
            throw Error(EINVAL, "${}: {}", overrides_variable, error.what());
        }
    }
    return overrides;
}

PolicyOverrides read_overrides() {
    const char *const text = secure_getenv(overrides_variable);
    return parse_overrides(text != nullptr ? text : "");
}

} // namespace het::core::board
