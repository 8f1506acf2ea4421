// SPDX-License-Identifier: MIT
#include "commands.hpp"
#include "json.hpp"
#include "library.hpp"
#include "text.hpp"

namespace het::cli {

void devices(bool json) {
    const auto context = create<het_context>(het_context_create, nullptr);
    std::vector<het_device_info> infos;
    for (auto *device : list_devices(context.get())) {
        check(het_device_get_info(device, &infos.emplace_back(sized<het_device_info>())));
    }
    if (json) {
        print_json(infos);
        return;
    }
    std::vector<Row> rows{
        {"DEVICE", "ENGINES", "UNITS", "MEMORY", "FLOAT32", "POWER, IDLE TO BUSY", "DESCRIPTION"}};
    for (const auto &info : infos) {
        rows.push_back(
            {info.name, info.engines, std::to_string(info.units),
             si(static_cast<double>(info.memory_bytes), "B"),
             si(info.flops, "FLOP/s", info.profile_origin),
             si(info.idle_watts, "W") + " to " + si(info.busy_watts, "W", info.energy_origin),
             info.description});
    }
    print_table(rows);
}

} // namespace het::cli
