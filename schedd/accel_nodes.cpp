// SPDX-License-Identifier: MIT
#include "accel_nodes.hpp"

#include "base/sysfs.hpp"
#include "sharing/snapshot.hpp"

#include <algorithm>
#include <charconv>

namespace het::schedd {
namespace {

std::optional<core::policy::EnergyModel> energy_of(const std::filesystem::path &node) {
    const auto number = [&](const char *name) {
        return core::read_value<std::uint32_t>(node / name).value_or(0);
    };
    const double busy = number("busy_mw") / 1e3;
    if (busy == 0) {
        return std::nullopt;
    }
    // The model may change between two of these files.
    return core::policy::EnergyModel{.idle = {std::min(number("idle_mw") / 1e3, busy)},
                                     .states = {{.power = {busy}}},
                                     .joules_per_byte = number("pj_per_byte") / 1e12,
                                     .origin = number("power_measured") != 0 ? HET_MEASURED
                                                                             : HET_MODELLED};
}

} // namespace

std::vector<AccelNode> read_accel_nodes(const std::filesystem::path &root) {
    std::vector<AccelNode> nodes;
    for (const auto &folder : core::entries_of(root / "sys/class/accel")) {
        AccelNode node{.name = folder.filename()};
        const std::string digits = core::read_value<std::string>(folder / "uuid").value_or("");
        if (digits.size() != 2 * node.uuid.size() || !core::board::valid_name(node.name)) {
            continue; // another driver's
        }
        for (std::size_t index = 0; index < node.uuid.size(); ++index) {
            const char *const pair = &digits[2 * index];
            std::from_chars(pair, pair + 2, node.uuid.at(index), 16);
        }
        node.energy = energy_of(folder);
        nodes.push_back(std::move(node));
    }
    return nodes;
}

} // namespace het::schedd
