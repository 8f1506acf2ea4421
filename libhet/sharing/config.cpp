// SPDX-License-Identifier: MIT
#include "sharing/config.hpp"

#include "base/text.hpp"
#include "document/document.hpp"

#include <fmt/format.h>
#include <grp.h>

#include <algorithm>
#include <utility>

namespace het::core::board {
namespace {

using document::Field;

double read_number(const Field &field) { return field.number(0, max_number); }

double number_or_zero(const std::optional<Field> &field) { return field ? read_number(*field) : 0; }

/// The members of a table that must have exactly these two.
std::pair<Field, Field> read_pair(const Field &table, std::string_view first,
                                  std::string_view second) {
    table.only(fmt::format("{} {}", first, second));
    if (!table.find(first) || !table.find(second)) {
        table.refuse(fmt::format("needs both {} and {}", first, second));
    }
    return {table[first], table[second]};
}

policy::Weights read_goal(const Field &goal) {
    for (const auto &named : policy::named_goals) {
        if (named.name == lower_case(goal.name())) {
            return named.weights;
        }
    }
    goal.refuse(R"(must be "time", "energy" or "balanced")");
}

policy::Weights read_weights(const Field &table) {
    const auto [time, energy] = read_pair(table, "time", "energy");
    const policy::Weights weights{read_number(time), read_number(energy)};
    if (weights.time + weights.energy == 0) {
        table.refuse("time and energy can't both be 0");
    }
    return weights;
}

/// Leaves `result` alone if the table has neither key.
void read_goal_or_weights(const Field &table, policy::Weights &result) {
    const auto goal = table.find("goal");
    if (const auto weights = table.find("weights")) {
        if (goal) {
            weights->refuse("can't stand beside goal, which sets the weights too");
        }
        result = read_weights(*weights);
    } else if (goal) {
        result = read_goal(*goal);
    }
}

Watts read_busy_power(const Field &field, Watts idle) {
    const Watts power{read_number(field)};
    if (power < idle) {
        field.refuse(fmt::format("is the whole device's power, so can't be under idle_watts ({})",
                                 idle.value));
    }
    return power;
}

std::vector<policy::PowerState> read_states(const Field &array, Watts idle) {
    std::vector<policy::PowerState> states;
    for (const Field item : array.items()) {
        const auto [capacity, watts] = read_pair(item, "capacity", "watts");
        const double speed = read_number(capacity);
        if (speed == 0 || std::ranges::count(states, speed, &policy::PowerState::capacity) != 0) {
            capacity.refuse("must be above 0, and unlike the other states'");
        }
        states.push_back({speed, read_busy_power(watts, idle)});
    }
    if (states.empty() || states.size() > max_states) {
        array.refuse(fmt::format("must have from 1 to {} states", max_states));
    }
    std::ranges::sort(states, {}, &policy::PowerState::capacity);
    return states;
}

void read_device(const Field &device, const std::string &name, Config &config) {
    device.only("idle_watts busy_watts states joules_per_byte power_budget_watts");
    const auto idle = device.find("idle_watts");
    const auto busy = device.find("busy_watts");
    const auto states = device.find("states");
    const auto per_byte = device.find("joules_per_byte");
    DeviceEntry &entry = config.devices[name];
    if (const auto budget = device.find("power_budget_watts")) {
        const Watts watts{read_number(*budget)};
        if (watts.value <= number_or_zero(idle)) {
            budget->refuse(fmt::format("must be above idle_watts ({})", number_or_zero(idle)));
        }
        config.budgets[name] = watts;
        if (!idle && !busy && !states && !per_byte) {
            return;
        }
    }
    policy::EnergyModel model{.idle = {number_or_zero(idle)},
                              .joules_per_byte = number_or_zero(per_byte)};
    if (busy && !states) {
        model.states = {{.power = read_busy_power(*busy, model.idle)}};
    } else if (states && !busy) {
        model.states = read_states(*states, model.idle);
    } else {
        device.refuse("needs exactly one of busy_watts and states");
    }
    entry.energy = std::move(model);
}

void read_devices(const Field &table, Config &config) {
    for (const Field device : table.members()) {
        const std::string name = lower_case(device.key());
        if (!valid_name(name)) {
            device.refuse(fmt::format("a device's name is 1 to {} letters, digits, '_' and '-', as "
                                      "`het devices` shows it",
                                      max_name));
        }
        if (config.devices.size() == max_devices) {
            device.refuse(fmt::format("the limit is {} devices", max_devices));
        }
        read_device(table[name], name, config); // the look-up refuses a name that is given twice
    }
}

void read_saving(const Field &table, Config &config) {
    table.only("goal weights limit_celsius lower_cpu_frequencies");
    read_goal_or_weights(table, config.saving);
    if (const auto celsius = table.find("limit_celsius")) {
        config.limit_celsius = celsius->number(20, 150);
    }
    config.lower_cpu_frequencies = table.flag("lower_cpu_frequencies", false);
}

unsigned read_whole_number(const Field &field, unsigned least, unsigned most) {
    const double number = field.number(least, most);
    const auto whole = static_cast<unsigned>(number);
    if (whole != number) {
        field.refuse("must be a whole number");
    }
    return whole;
}

void read_sharing(const Field &table, Config &config) {
    table.only("latency_us quantum_ms patience_ms poll realtime_group max_weight");
    if (const auto latency = table.find("latency_us")) {
        config.rules.latency = Seconds(latency->number(25, 1e6) / 1e6);
    }
    if (const auto quantum = table.find("quantum_ms")) {
        config.rules.quantum = Seconds(quantum->number(1, 1e3) / 1e3);
    }
    if (const auto patience = table.find("patience_ms")) {
        config.rules.patience = Seconds(patience->number(10, 6e4) / 1e3);
    }
    config.rules.poll = table.flag("poll", false);
    if (const auto group = table.find("realtime_group")) {
        const auto *const entry = getgrnam(std::string(group->name()).c_str());
        if (entry == nullptr) {
            group->refuse(fmt::format("this machine has no group {:?}", group->name()));
        }
        config.rights.realtime_group = entry->gr_gid;
    }
    if (const auto weight = table.find("max_weight")) {
        config.rights.max_weight =
            read_whole_number(*weight, policy::Terms{}.weight, policy::Terms::max_weight);
    }
}

} // namespace

Config parse_config(std::string_view text, const std::string &file) {
    document::check_size(file, text.size(), max_config_bytes);
    if (std::cmp_greater(std::ranges::count(text, '.'), max_config_dots)) {
        throw Error(EINVAL, "{}: the limit is {} dots, as each may nest a table", file,
                    max_config_dots);
    }
    const auto parsed =
        document::parse_toml(text, file, {.max_depth = 2 * max_config_dots, .show_columns = false});
    const Field root = parsed.root();
    root.only("goal weights machine devices sharing saving metrics");
    Config config;
    read_goal_or_weights(root, config.weights);
    if (const auto machine = root.find("machine")) {
        machine->only("idle_watts");
        if (const auto idle = machine->find("idle_watts")) {
            config.machine_idle = Watts{read_number(*idle)};
        }
    }
    if (const auto devices = root.find("devices")) {
        read_devices(*devices, config);
    }
    if (const auto sharing = root.find("sharing")) {
        read_sharing(*sharing, config);
    }
    if (const auto saving = root.find("saving")) {
        read_saving(*saving, config);
    }
    if (const auto metrics = root.find("metrics")) {
        metrics->only("port");
        if (const auto port = metrics->find("port")) {
            config.metrics_port = read_whole_number(*port, 1, UINT16_MAX);
        }
    }
    return config;
}

Config load_config(const std::string &file) {
    return parse_config(document::read_file(file, max_config_bytes), file);
}

} // namespace het::core::board
