// SPDX-License-Identifier: MIT
#include "board/config.hpp"

#include "base/text.hpp"
#include "board/descriptor.hpp"
#include "policy/goal.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <fstream>

namespace het::core::board {
namespace {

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

double number_or_zero(const std::optional<Field> &field) { return field ? field->number() : 0; }

policy::Weights read_goal(const Field &goal) {
    const auto word = goal.word();
    for (const auto &named : policy::named_goals) {
        if (named.name == word) {
            return named.weights;
        }
    }
    goal.refuse(R"(must be "time", "energy" or "balanced")");
}

policy::Weights read_weights(const Field &table) {
    const auto [time, energy] = table.pick("time", "energy");
    if (!time || !energy) {
        table.refuse("needs both time and energy");
    }
    const policy::Weights weights{time->number(), energy->number()};
    if (weights.time + weights.energy == 0) {
        table.refuse("time and energy can't both be 0");
    }
    return weights;
}

Watts read_busy_power(const Field &field, Watts idle) {
    const Watts power{field.number()};
    if (power < idle) {
        field.refuse(fmt::format("is the whole device's power, so can't be under idle_watts ({})",
                                 idle.value));
    }
    return power;
}

std::vector<policy::PowerState> read_states(const Field &array, Watts idle) {
    const auto items = array.items();
    if (items.empty() || items.size() > max_states) {
        array.refuse(fmt::format("must have from 1 to {} states", max_states));
    }
    std::vector<policy::PowerState> states;
    for (const auto &item : items) {
        const auto [capacity, watts] = item.pick("capacity", "watts");
        if (!capacity || !watts) {
            item.refuse("needs both capacity and watts");
        }
        const double speed = capacity->number();
        if (speed == 0 || std::ranges::count(states, speed, &policy::PowerState::capacity) != 0) {
            capacity->refuse("must be above 0, and unlike the other states'");
        }
        states.push_back({speed, read_busy_power(*watts, idle)});
    }
    std::ranges::sort(states, {}, &policy::PowerState::capacity);
    return states;
}

policy::EnergyModel read_model(const Field &device) {
    const auto [idle, busy, states, per_byte] =
        device.pick("idle_watts", "busy_watts", "states", "joules_per_byte");
    policy::EnergyModel model{.idle = {number_or_zero(idle)},
                              .joules_per_byte = number_or_zero(per_byte)};
    if (busy && !states) {
        model.states = {{.power = read_busy_power(*busy, model.idle)}};
    } else if (states && !busy) {
        model.states = read_states(*states, model.idle);
    } else {
        device.refuse("needs exactly one of busy_watts and states");
    }
    return model;
}

void read_devices(const Field &table, Snapshot &snapshot) {
    for (const auto &[name, device] : table.members()) {
        if (!valid_name(name)) {
            device.refuse(fmt::format("a device's name is 1 to {} letters, digits, '_' and '-', as "
                                      "`het devices` shows it",
                                      max_name));
        }
        if (snapshot.devices.size() == max_devices) {
            device.refuse(fmt::format("the limit is {} devices", max_devices));
        }
        snapshot.devices[name].energy = read_model(device);
    }
}

toml::table parse_toml(std::string_view text, const std::string &file) {
    if (text.size() > max_config_bytes) {
        throw Error(EFBIG, "{}: the limit is {} KiB", file, max_config_bytes >> 10U);
    }
    if (std::cmp_greater(std::ranges::count(text, '.'), max_config_dots)) {
        throw Error(EINVAL, "{}: the limit is {} dots, as each may nest a table", file,
                    max_config_dots);
    }
    try {
        return toml::parse(text);
    } catch (const toml::parse_error &error) {
        throw Error(EINVAL, "{}:{}: {}", file, error.source().begin.line, error.description());
    }
}

} // namespace

Snapshot parse_config(std::string_view text, const std::string &file) {
    const auto root = parse_toml(text, file);
    const auto [goal, weights, machine, devices] =
        Field(root, file, "").pick("goal", "weights", "machine", "devices");
    Snapshot snapshot;
    if (goal && weights) {
        weights->refuse("can't stand beside goal, which sets the weights too");
    }
    if (goal) {
        snapshot.weights = read_goal(*goal);
    }
    if (weights) {
        snapshot.weights = read_weights(*weights);
    }
    if (machine) {
        if (const auto [idle] = machine->pick("idle_watts"); idle) {
            snapshot.machine_idle = Watts{idle->number()};
        }
    }
    if (devices) {
        read_devices(*devices, snapshot);
    }
    return snapshot;
}

Snapshot load_config(const std::string &file) {
    std::ifstream stream(file, std::ios::binary);
    std::string text(max_config_bytes + 1, '\0');
    if (!stream || stream.read(text.data(), std::ssize(text)).bad()) {
        throw file_error("read", file);
    }
    text.resize(stream.gcount());
    return parse_config(text, file);
}

} // namespace het::core::board
