// SPDX-License-Identifier: MIT
#include "sharing/config.hpp"

#include "base/descriptor.hpp"
#include "policy/goal.hpp"
#include "sharing/field.hpp"

#include <grp.h>

#include <algorithm>
#include <fstream>

namespace het::core::board {
namespace {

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

void read_device(const Field &device, const std::string &name, Config &config) {
    const auto [idle, busy, states, per_byte, budget] =
        device.pick("idle_watts", "busy_watts", "states", "joules_per_byte", "power_budget_watts");
    if (budget) {
        const Watts watts{budget->number()};
        if (watts.value <= number_or_zero(idle)) {
            budget->refuse(fmt::format("must be above idle_watts ({})", number_or_zero(idle)));
        }
        config.budgets[name] = watts;
    }
    DeviceEntry &entry = config.devices[name];
    if (budget && !idle && !busy && !states && !per_byte) {
        return;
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
    for (const auto &[name, device] : table.members()) {
        if (!valid_name(name)) {
            device.refuse(fmt::format("a device's name is 1 to {} letters, digits, '_' and '-', as "
                                      "`het devices` shows it",
                                      max_name));
        }
        if (config.devices.size() == max_devices) {
            device.refuse(fmt::format("the limit is {} devices", max_devices));
        }
        read_device(device, name, config);
    }
}

void read_aim(const std::optional<Field> &goal, const std::optional<Field> &weights,
              policy::Weights &result) {
    if (goal && weights) {
        weights->refuse("can't stand beside goal, which sets the weights too");
    }
    if (goal) {
        result = read_goal(*goal);
    }
    if (weights) {
        result = read_weights(*weights);
    }
}

void read_saving(const Field &table, Config &config) {
    const auto [goal, weights, celsius, frequencies] =
        table.pick("goal", "weights", "limit_celsius", "lower_cpu_frequencies");
    read_aim(goal, weights, config.saving);
    if (celsius) {
        config.limit_celsius = celsius->number(20, 150);
    }
    config.lower_cpu_frequencies = frequencies && frequencies->flag();
}

void read_sharing(const Field &table, Config &config) {
    const auto [latency, quantum, patience, poll, group] =
        table.pick("latency_us", "quantum_ms", "patience_ms", "poll", "realtime_group");
    if (latency) {
        config.rules.latency = Seconds(latency->number(25, 1e6) / 1e6);
    }
    if (quantum) {
        config.rules.quantum = Seconds(quantum->number(1, 1e3) / 1e3);
    }
    if (patience) {
        config.rules.patience = Seconds(patience->number(10, 6e4) / 1e3);
    }
    config.rules.poll = poll && poll->flag();
    if (group) {
        const auto *const entry = getgrnam(group->text().c_str());
        if (entry == nullptr) {
            group->refuse(fmt::format("this machine has no group {:?}", group->text()));
        }
        config.realtime_group = entry->gr_gid;
    }
}

std::uint16_t read_port(const Field &field) {
    const double number = field.number(1, UINT16_MAX);
    const auto port = static_cast<std::uint16_t>(number);
    if (port != number) {
        field.refuse("must be a whole number");
    }
    return port;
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

Config parse_config(std::string_view text, const std::string &file) {
    const auto root = parse_toml(text, file);
    const auto [goal, weights, machine, devices, sharing, saving, metrics] =
        Field(root, file, "")
            .pick("goal", "weights", "machine", "devices", "sharing", "saving", "metrics");
    Config config;
    read_aim(goal, weights, config.weights);
    if (machine) {
        if (const auto [idle] = machine->pick("idle_watts"); idle) {
            config.machine_idle = Watts{idle->number()};
        }
    }
    if (devices) {
        read_devices(*devices, config);
    }
    if (sharing) {
        read_sharing(*sharing, config);
    }
    if (saving) {
        read_saving(*saving, config);
    }
    if (metrics) {
        if (const auto [port] = metrics->pick("port"); port) {
            config.metrics_port = read_port(*port);
        }
    }
    return config;
}

Config load_config(const std::string &file) {
    std::ifstream stream(file, std::ios::binary);
    std::string text(max_config_bytes + 1, '\0');
    if (!stream || stream.read(text.data(), std::ssize(text)).bad()) {
        throw file_error("read", file);
    }
    text.resize(stream.gcount());
    return parse_config(text, file);
}

} // namespace het::core::board
