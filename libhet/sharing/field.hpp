// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "base/text.hpp"
#include "sharing/snapshot.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

namespace het::core::board {

/// A value in the file, with what an error must say of it.
class Field {
public:
    using Members = std::map<std::string, Field, std::less<>>;

    Field(const toml::node &node, std::string_view file, std::string key)
        : node_(&node), file_(file), key_(std::move(key)) {}

    [[noreturn]] void refuse(std::string_view cause) const {
        throw Error(EINVAL, "{}:{}: {}: {}", file_, node_->source().begin.line, key_, cause);
    }

    [[nodiscard]] double number() const {
        const auto value = node_->is_number() ? node_->value<double>() : std::nullopt;
        if (!value || !valid_number(*value)) {
            refuse(fmt::format("must be a number from 0 to {:g}{}", max_number,
                               node_->is_string() ? ", without quotes" : ""));
        }
        return *value;
    }

    [[nodiscard]] double number(double least, double most) const {
        const double value = number();
        if (value < least || value > most) {
            refuse(fmt::format("must be from {:g} to {:g}", least, most));
        }
        return value;
    }

    [[nodiscard]] bool flag() const {
        if (!node_->is_boolean()) {
            refuse("must be true or false, without quotes");
        }
        return node_->value_or(false);
    }

    [[nodiscard]] std::string text() const {
        if (!node_->is_string()) {
            refuse("must be a string");
        }
        return node_->value_or(std::string());
    }

    /// In lower case, and empty unless it is a string.
    [[nodiscard]] std::string word() const {
        return lower_case(node_->value_or(std::string_view{}));
    }

    [[nodiscard]] std::vector<Field> items() const {
        const auto *array = node_->as_array();
        if (!array) {
            refuse("must be an array");
        }
        std::vector<Field> items;
        for (const auto &item : *array) {
            items.emplace_back(item, file_, fmt::format("{}[{}]", key_, items.size()));
        }
        return items;
    }

    /// By key, in lower case.
    [[nodiscard]] Members members() const {
        const auto *table = node_->as_table();
        if (!table) {
            refuse("must be a table");
        }
        Members members;
        for (const auto &[key, node] : *table) {
            const auto name = lower_case(key.str());
            const auto shown =
                valid_name(name) ? std::string(key.str()) : fmt::format("{:?}", key.str());
            const Field member(node, file_, key_.empty() ? shown : key_ + "." + shown);
            if (!members.emplace(name, member).second) {
                member.refuse("is given twice, in different letter case");
            }
        }
        return members;
    }

    /// The members with these keys, in their order. Any other is refused.
    template <class... Keys> [[nodiscard]] auto pick(Keys... keys) const {
        auto rest = members();
        const auto take = [&](const char *key) {
            auto member = rest.extract(key);
            return member ? std::optional(member.mapped()) : std::nullopt;
        };
        std::array picked{take(keys)...};
        if (!rest.empty()) {
            rest.begin()->second.refuse(
                fmt::format("unknown key; known here: {}", fmt::join(std::array{keys...}, ", ")));
        }
        return picked;
    }

private:
    const toml::node *node_;
    std::string_view file_;
    std::string key_;
};

} // namespace het::core::board
