// SPDX-License-Identifier: MIT
#include "commands.hpp"
#include "json.hpp"
#include "library.hpp"
#include "text.hpp"

#include <array>

namespace het::cli {
namespace {

std::string in_binary(std::uint64_t bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
    auto value = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) {
        value /= 1024;
    }
    return fmt::format("{:.4g} {}", value, units.at(unit));
}

void add_known(const het_device_info &info, std::vector<Row> &rows) {
    const auto add = [&](bool known, const std::string &name, const std::string &value) {
        if (known) {
            rows.push_back({"  " + name, value});
        }
    };
    add(true, "engines", info.engines);
    add(true, "units", std::to_string(info.units));
    add(info.capacity != 0, "capacity of a core", fmt::format("{} of 1024", info.capacity));
    add(info.vector_bits != 0, "vector width", fmt::format("{} bits", info.vector_bits));
    for (unsigned level = 1; const std::uint64_t bytes : info.cache_bytes) {
        add(bytes != 0, fmt::format("level {} cache", level++), in_binary(bytes));
    }
    add(true, "memory", in_binary(info.memory_bytes));
    add(info.numa_node >= 0, "NUMA node", std::to_string(info.numa_node));
}

void print_text(const het_device_info &info) {
    std::vector<Row> rows{{info.name, info.description}};
    add_known(info, rows);
    const auto add = [&](const std::string &name, double value, const char *unit,
                         std::uint32_t origin) {
        if (value > 0) {
            rows.push_back({"  " + name, si(value, unit, origin)});
        }
    };
    add("float32", info.flops, "FLOP/s", info.profile_origin);
    add("float64", info.float64_flops, "FLOP/s", info.probe_origin);
    add("memory bandwidth", info.memory_bytes_per_s, "B/s", info.profile_origin);
    add("memory latency", info.memory_latency_s, "s", info.probe_origin);
    rows.push_back(
        {"  divergent branches", fmt::format("{:.2f} times the time ({})", info.divergence,
                                             origin_name(info.probe_origin))});
    add("barrier", info.barrier_s, "s", info.probe_origin);
    add("contended update", info.atomic_s, "s", info.probe_origin);
    add("dispatch round trip", info.dispatch_s, "s", info.profile_origin);
    if (info.upload_bytes_per_s > 0) {
        add("start", info.start_s, "s", info.profile_origin);
        add("upload", info.upload_bytes_per_s, "B/s", info.profile_origin);
        add("upload, pinned", info.pinned_upload_bytes_per_s, "B/s", info.profile_origin);
        add("download", info.download_bytes_per_s, "B/s", info.profile_origin);
        add("download, pinned", info.pinned_download_bytes_per_s, "B/s", info.profile_origin);
    }
    rows.push_back({"  energy model", info.energy_source});
    rows.push_back({"  idle power", si(info.idle_watts, "W", info.energy_origin)});
    rows.push_back({"  busy power", si(info.busy_watts, "W", info.energy_origin)});
    add("energy of a copy", info.joules_per_byte, "J/B", info.per_byte_origin);
    print_table(rows);
}

} // namespace

void profile(bool again, const std::string &platform, bool json) {
    if (!platform.empty()) {
        check_writable(platform);
    }
    const auto context = create<het_context>(het_context_create, nullptr);
    std::vector<het_device_info> infos;
    std::string failure;
    // One after another, so that none disturbs the next.
    for (auto *device : list_devices(context.get())) {
        if ((again ? het_device_measure : het_device_open)(device) < 0) {
            failure = het_last_error();
        }
        check(het_device_get_info(device, &infos.emplace_back(sized<het_device_info>())));
    }
    if (json) {
        print_json(infos);
    } else {
        for (const auto &info : infos) {
            fmt::print("{}", &info == infos.data() ? "" : "\n");
            print_text(info);
        }
    }
    if (!failure.empty()) {
        throw WorkFailed(failure);
    }
    if (!platform.empty()) {
        check(het_platform_save(context.get(), platform.c_str()));
    }
}

} // namespace het::cli
