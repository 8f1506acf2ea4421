// SPDX-License-Identifier: MIT
#include "base/text.hpp"
#include "model/device_file.hpp"

namespace het::core::model {
namespace {

constexpr std::size_t most_parts = 512;

void read_zone(const Entry &entry, Platform &platform) {
    const Field &table = entry.table;
    table.only("name count first resistance capacity ambient start limit");
    Zone zone{.name = entry.new_name(platform.zones),
              .kelvin_per_watt = table["resistance"].positive(Unit::kelvin_per_watt),
              .joules_per_kelvin = table["capacity"].positive(Unit::joules_per_kelvin),
              .ambient = table.quantity("ambient", Unit::celsius, 25),
              .limit = table["limit"].quantity(Unit::celsius)};
    zone.start = table.quantity("start", Unit::celsius, zone.ambient);
    platform.zones.push_back(std::move(zone));
}

Fabric fabric_of(const Entry &entry, const Platform &platform) {
    const Field &table = entry.table;
    return {entry.new_name(platform.fabrics),
            table.positive("bandwidth", Unit::bytes_per_s, unlimited),
            Seconds(table.quantity("latency", Unit::seconds)),
            table.quantity("energy", Unit::joules_per_byte)};
}

void read_fabric(const Entry &entry, Platform &platform) {
    entry.table.only("name count first bandwidth latency energy");
    platform.fabrics.push_back(fabric_of(entry, platform));
}

void read_memory(const Entry &entry, Platform &platform) {
    entry.table.only("name count first capacity bandwidth latency energy overflow_of");
    const auto nearer = entry.table.find("overflow_of");
    if (nearer) {
        platform.memories[entry.index_in(platform.memories, *nearer)].spill =
            platform.memories.size();
    }
    const std::size_t index = platform.add_memory(fabric_of(entry, platform));
    platform.memories[index].bytes = entry.table.positive("capacity", Unit::bytes, unlimited);
}

/// One figure for both directions, or a list of two: from the earlier memory, and back.
double by_direction(const Field &table, std::string_view key, bool back) {
    const auto field = table.find(key);
    if (!field || !field->is(Field::Kind::list)) {
        return table.positive(key, Unit::bytes_per_s, unlimited);
    }
    std::vector<double> both;
    for (const Field item : field->items()) {
        both.push_back(item.positive(Unit::bytes_per_s));
    }
    if (both.size() != 2) {
        field->refuse("must be one figure, or two: there and back");
    }
    return both[back ? 1 : 0];
}

void join(const Entry &entry, std::size_t first, std::size_t second, Platform &platform) {
    const Field &table = entry.table;
    if (first == second || platform.links.size() > max_devices * max_devices) {
        table["between"].refuse(first == second ? "names a memory twice" : "makes too many links");
    }
    std::vector<std::size_t> crossed =
        entry.via(platform, {platform.memories[first].fabric, platform.memories[second].fabric});
    if (const auto both = table.find("both_ways")) {
        crossed.push_back(platform.fabrics.size());
        platform.fabrics.push_back({fmt::format("{} <-> {}", platform.memories[first].name,
                                                platform.memories[second].name),
                                    both->positive(Unit::bytes_per_s)});
    }
    for (const bool back : {false, true}) {
        Link link{.from = back ? second : first,
                  .to = back ? first : second,
                  .path = platform.path(crossed, Seconds(table.quantity("latency", Unit::seconds)),
                                        by_direction(table, "bandwidth", back), entry.window()),
                  .pageable_bytes_per_s = by_direction(table, "pageable", back),
                  .queued = table.flag("queued", true)};
        link.path.latency += Seconds(table.quantity("setup", Unit::seconds));
        link.path.joules_per_byte += table.quantity("energy", Unit::joules_per_byte);
        platform.links.push_back(std::move(link));
    }
}

void read_link(const Entry &entry, Platform &platform) {
    entry.table.only("between count first bandwidth pageable both_ways latency setup requests "
                     "request_size energy via queued");
    std::vector<std::size_t> ends;
    for (const Field end : entry.table["between"].items()) {
        const std::size_t memory = entry.index_in(platform.memories, end);
        for (const std::size_t earlier : ends) {
            join(entry, earlier, memory, platform);
        }
        ends.push_back(memory);
    }
    if (ends.size() < 2) {
        entry.table["between"].refuse("needs two memories or more");
    }
}

void read_all(const Field &root, std::string_view key, void (*read)(const Entry &, Platform &),
              Platform &platform) {
    std::size_t total = 0;
    for (const Field table : root.items(key)) {
        const std::uint32_t first = table.whole("first", 0, most_parts, 0);
        const std::uint32_t count = table.whole("count", 1, max_devices, 1);
        total += count;
        if (total > (key == "device" ? max_devices : most_parts) && key != "link") {
            table.refuse(fmt::format("a platform has at most {} devices, and {} of each other part",
                                     max_devices, most_parts));
        }
        for (std::uint32_t number = first; number < first + count; ++number) {
            read({table, number}, platform);
        }
    }
}

} // namespace

std::string Entry::name(const Field &field) const {
    std::string result;
    for (const char c : lower_case(field.name())) {
        result += c == '#' ? std::to_string(number) : std::string(1, c);
    }
    return result;
}

std::vector<std::size_t> Entry::via(const Platform &platform,
                                    std::vector<std::size_t> crossed) const {
    for (const Field fabric : table.items("via")) {
        const std::size_t index = index_in(platform.fabrics, fabric);
        if (std::ranges::count(crossed, index) == 0) {
            crossed.push_back(index);
        }
    }
    return crossed;
}

double Entry::window() const {
    const auto requests = table.find("requests");
    return requests
               ? requests->whole(1, UINT32_MAX) * table.positive("request_size", Unit::bytes, 64)
               : unlimited;
}

Platform parse_platform(std::string_view toml, const std::string &file) {
    const document::Document parsed = document::parse_toml(toml, file);
    const Field root = parsed.root();
    root.only("name idle_power thermal fabric memory link device");
    Platform platform;
    const auto name = root.find("name");
    platform.name = name ? name->name() : file;
    platform.idle = {root.quantity("idle_power", Unit::watts)};
    read_all(root, "thermal", read_zone, platform);
    read_all(root, "fabric", read_fabric, platform);
    read_all(root, "memory", read_memory, platform);
    if (platform.memories.empty()) {
        platform.add_memory({"host"});
    }
    read_all(root, "link", read_link, platform);
    read_all(root, "device", read_device, platform);
    if (platform.devices.empty()) {
        root.refuse("a platform needs a [[device]]");
    }
    if (const auto apart = platform.connect()) {
        root["memory"].refuse(fmt::format("no links lead from '{}' to '{}'",
                                          platform.memories[*apart].name,
                                          platform.memories.front().name));
    }
    return platform;
}

} // namespace het::core::model
