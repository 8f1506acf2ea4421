// SPDX-License-Identifier: MIT
#include "device/energy/kernel_model.hpp"

#include "base/sysfs.hpp"

#include <algorithm>

namespace het::core::energy {
namespace {

namespace fs = std::filesystem;

constexpr const char *models = "sys/kernel/debug/energy_model";
constexpr unsigned long in_microwatts = 1;
constexpr unsigned long artificial = 4;

std::optional<policy::EnergyModel> read_domain(const fs::path &domain, unsigned copies) {
    const auto flags =
        std::strtoul(read_value<std::string>(domain / "flags").value_or("").c_str(), nullptr, 16);
    if ((flags & (in_microwatts | artificial)) != in_microwatts) {
        return std::nullopt;
    }
    policy::EnergyModel model;
    bool by_frequency = false;
    for (const auto &state : entries_of(domain)) {
        const auto number = [&](const char *name) {
            return read_value<double>(state / name).value_or(0);
        };
        if (!state.filename().string().starts_with("ps:") || number("inefficient") != 0) {
            continue;
        }
        by_frequency = number("performance") == 0;
        const double speed = number(by_frequency ? "frequency" : "performance");
        if (speed <= 0 || number("power") <= 0) {
            return std::nullopt;
        }
        model.states.push_back({speed, {1e-6 * number("power") * copies}});
    }
    if (model.states.empty()) {
        return std::nullopt;
    }
    std::ranges::sort(model.states, {}, &policy::PowerState::capacity);
    const double scale = by_frequency ? 1024 / model.states.back().capacity : 1;
    for (policy::PowerState &state : model.states) {
        state.capacity *= scale;
    }
    return model;
}

} // namespace

std::optional<policy::EnergyModel> kernel_cpu_model(const fs::path &root, unsigned cpu,
                                                    unsigned cores) {
    for (const auto &domain : entries_of(root / models)) {
        if (std::ranges::count(read_list(domain / "cpus"), cpu) != 0) {
            return read_domain(domain, cores);
        }
    }
    return std::nullopt;
}

std::optional<policy::EnergyModel> kernel_device_model(const fs::path &root,
                                                       const std::string &name) {
    return name.empty() ? std::nullopt : read_domain(root / models / name, 1);
}

} // namespace het::core::energy
