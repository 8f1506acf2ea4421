// SPDX-License-Identifier: MIT
#include "sharing/layout.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace het::core::board {

std::filesystem::path runtime_dir() {
    const char *dir = secure_getenv("HET_RUNTIME_DIR");
    return dir && *dir != '\0' ? dir : "/run/het";
}

namespace layout {
namespace {

Name encode_name(std::string_view text) {
    if (!valid_name(text)) {
        throw Error(EINVAL, "the board can't hold the name '{}'", text);
    }
    return to_name(text);
}

std::string decode_name(const Name &name) { return std::string(text_of(name)); }

std::uint32_t encode_count(std::size_t count, std::size_t limit, std::string_view what) {
    if (count > limit) {
        throw Error(E2BIG, "the board holds {} {}, not {}", limit, what, count);
    }
    return static_cast<std::uint32_t>(count);
}

std::optional<DeviceEntry> decode_entry(const Device &device) {
    if (device.state_count == 0) {
        return DeviceEntry{};
    }
    if (device.state_count > max_states || device.origin > HET_SIMULATED ||
        !valid_number(device.idle_watts) || !valid_number(device.joules_per_byte)) {
        return std::nullopt;
    }
    policy::EnergyModel model{.idle = {device.idle_watts},
                              .joules_per_byte = device.joules_per_byte,
                              .origin = static_cast<Origin>(device.origin)};
    double slower = 0;
    for (const auto &state : std::span(device.states).first(device.state_count)) {
        if (!valid_number(state.capacity) || state.capacity <= slower ||
            !valid_number(state.watts) || state.watts < device.idle_watts) {
            return std::nullopt;
        }
        slower = state.capacity;
        model.states.push_back({state.capacity, {state.watts}});
    }
    return DeviceEntry{std::move(model)};
}

void encode_model(const std::optional<policy::EnergyModel> &model, Device &device) {
    if (!model) {
        return;
    }
    device.state_count = encode_count(model->states.size(), max_states, "states a device");
    device.origin = model->origin;
    device.idle_watts = model->idle.value;
    device.joules_per_byte = model->joules_per_byte;
    std::ranges::transform(model->states, device.states.begin(), [](const auto &state) {
        return State{state.capacity, state.power.value};
    });
}

} // namespace

Profile encode(std::uint64_t key, const MachineProfile &known) {
    Profile raw{.key = key, .probe_origin = known.profile.probe_origin};
    std::size_t next = 0;
    policy::each_figure(known.profile, [&](std::string_view /*name*/, const auto &figure) {
        raw.figures.at(next++) = Seconds(figure).count();
    });
    encode_model(known.energy, raw.energy);
    return raw;
}

std::optional<MachineProfile> decode(const Profile &raw) {
    constexpr double fastest = 1e18;
    constexpr double longest = 1e3;
    const auto entry = decode_entry(raw.energy);
    if (!entry || raw.probe_origin > HET_SIMULATED) {
        return std::nullopt;
    }
    policy::DeviceProfile profile{.origin = HET_MEASURED,
                                  .probe_origin = static_cast<Origin>(raw.probe_origin)};
    bool sound = true;
    std::size_t next = 0;
    policy::each_figure(profile, [&]<class T>(std::string_view /*name*/, T &figure) {
        const double stored = raw.figures.at(next++);
        figure = T(stored);
        sound = sound && (std::is_same_v<T, Seconds> ? stored >= 0 && stored <= longest
                                                     : stored > 0 && stored <= fastest);
    });
    if (!sound) {
        return std::nullopt;
    }
    return MachineProfile{profile, entry->energy};
}

Uses encode(const Usage &usage) {
    Uses uses{.machine = usage.machine,
              .device_count = encode_count(usage.devices.size(), max_devices, "devices"),
              .program_count = encode_count(usage.programs.size(), max_program_uses, "programs")};
    std::ranges::copy(usage.devices, uses.devices.begin());
    std::ranges::copy(usage.programs, uses.programs.begin());
    return uses;
}

std::optional<Usage> decode(const Uses &uses) {
    if (uses.device_count > max_devices || uses.program_count > max_program_uses) {
        return std::nullopt;
    }
    Usage usage{uses.machine,
                {uses.devices.begin(), uses.devices.begin() + uses.device_count},
                {uses.programs.begin(), uses.programs.begin() + uses.program_count}};
    const auto device_ok = [](const DeviceUse &use) {
        return valid_name(text_of(use.name)) && use.kind <= HET_DEVICE_ACCELERATOR &&
               use.power_origin <= HET_SIMULATED;
    };
    const auto program_ok = [](const ProgramUse &use) {
        return to_name(text_of(use.name)) == use.name &&
               use.priority < policy::class_names.size() && use.state < state_names.size() &&
               (use.device[0] == '\0' || valid_name(text_of(use.device)));
    };
    if (!std::ranges::all_of(usage.devices, device_ok) ||
        !std::ranges::all_of(usage.programs, program_ok)) {
        return std::nullopt;
    }
    return usage;
}

Policy encode(const Snapshot &snapshot) {
    Policy policy{.time_weight = snapshot.weights.time,
                  .energy_weight = snapshot.weights.energy,
                  .machine_idle_watts = snapshot.machine_idle.value_or(Watts{}).value,
                  .has_machine_idle = snapshot.machine_idle ? 1U : 0U,
                  .device_count = encode_count(snapshot.devices.size(), max_devices, "devices")};
    encode_count(snapshot.profiles.size(), max_profiles, "profiles");
    std::size_t index = 0;
    for (const auto &[name, entry] : snapshot.devices) {
        auto &device = policy.devices[index++];
        device.name = encode_name(name);
        encode_model(entry.energy, device);
    }
    for (const auto &[key, known] : snapshot.profiles) {
        policy.profiles.at(policy.profile_count++) = encode(key, known);
    }
    if (!decode(policy)) {
        throw Error(EINVAL, "the weights or an energy model are out of the board's bounds");
    }
    return policy;
}

Counters encode(const Activity &activity) {
    Counters counters{.probe_attached = (activity.probe_attached ? 1U : 0U) |
                                        (activity.driver_attached ? 2U : 0U),
                      .count = encode_count(activity.counters.size(), max_counters, "counters")};
    std::ranges::transform(activity.counters, counters.entries.begin(), [](const auto &counter) {
        return Counter{encode_name(counter.device), encode_name(counter.name), counter.value};
    });
    return counters;
}

std::optional<Snapshot> decode(const Policy &policy) {
    if (!valid_number(policy.time_weight) || !valid_number(policy.energy_weight) ||
        policy.time_weight + policy.energy_weight == 0 ||
        !valid_number(policy.machine_idle_watts) || policy.has_machine_idle > 1 ||
        policy.device_count > max_devices || policy.profile_count > max_profiles) {
        return std::nullopt;
    }
    Snapshot snapshot{.weights = {policy.time_weight, policy.energy_weight}};
    if (policy.has_machine_idle != 0) {
        snapshot.machine_idle = Watts{policy.machine_idle_watts};
    }
    for (const auto &device : std::span(policy.devices).first(policy.device_count)) {
        auto name = decode_name(device.name);
        auto entry = decode_entry(device);
        if (!valid_name(name) || !entry ||
            !snapshot.devices.emplace(std::move(name), std::move(*entry)).second) {
            return std::nullopt;
        }
    }
    for (const auto &raw : std::span(policy.profiles).first(policy.profile_count)) {
        auto known = decode(raw);
        if (!known) {
            return std::nullopt;
        }
        snapshot.profiles.emplace(raw.key, std::move(*known));
    }
    return snapshot;
}

std::optional<Activity> decode(const Counters &counters) {
    if (counters.probe_attached > 3 || counters.count > max_counters) {
        return std::nullopt;
    }
    Activity activity{.probe_attached = (counters.probe_attached & 1U) != 0,
                      .driver_attached = (counters.probe_attached & 2U) != 0};
    for (const auto &entry : std::span(counters.entries).first(counters.count)) {
        activity.counters.push_back(
            {decode_name(entry.device), decode_name(entry.name), entry.value});
        const auto &counter = activity.counters.back();
        if (!valid_name(counter.device) || !valid_name(counter.name)) {
            return std::nullopt;
        }
    }
    return activity;
}

} // namespace layout
} // namespace het::core::board
