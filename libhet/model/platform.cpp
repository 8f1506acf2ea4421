// SPDX-License-Identifier: MIT
#include "model/platform.hpp"

namespace het::core::model {

std::optional<std::size_t> Platform::connect() {
    const std::size_t count = memories.size();
    std::vector<std::vector<std::size_t>> arriving(count);
    for (std::size_t link = 0; link < links.size(); ++link) {
        arriving[links[link].to].push_back(link);
    }
    routes.assign(count * count, SIZE_MAX);
    for (std::size_t to = 0; to < count; ++to) {
        std::vector reached{to};
        for (std::size_t next = 0; next < reached.size() && reached.size() < count; ++next) {
            for (const std::size_t link : arriving[reached[next]]) {
                const std::size_t from = links[link].from;
                if (from != to && next_link(from, to) == SIZE_MAX) {
                    routes[(from * count) + to] = link;
                    reached.push_back(from);
                }
            }
        }
    }
    for (std::size_t memory = 1; memory < count; ++memory) {
        if (next_link(memory, 0) == SIZE_MAX) {
            return memory;
        }
    }
    return std::nullopt;
}

Seconds Platform::copy_time(std::size_t from, std::size_t to, double bytes, bool pageable) const {
    Seconds time{};
    while (to != from) {
        const Link &link = links[last_link(from, to)];
        time += link.path.latency + Seconds(bytes / link.bytes_per_s(pageable));
        to = link.from;
    }
    return time;
}

std::size_t Platform::add_memory(Fabric fabric) {
    memories.push_back({.name = fabric.name, .fabric = fabrics.size()});
    fabrics.push_back(std::move(fabric));
    return memories.size() - 1;
}

Path Platform::path(std::vector<std::size_t> crossed, Seconds latency, double bytes_per_s,
                    double window) const {
    Path result{.latency = latency, .bytes_per_s = bytes_per_s};
    for (const std::size_t index : crossed) {
        const Fabric &fabric = fabrics[index];
        result.latency += fabric.latency;
        result.joules_per_byte += fabric.joules_per_byte;
        if (fabric.bytes_per_s < result.bytes_per_s) {
            result.bytes_per_s = fabric.bytes_per_s;
            result.narrowest = index;
        }
    }
    // Little's law.
    if (window < result.bytes_per_s * result.latency.count()) {
        result.bytes_per_s = window / result.latency.count();
        result.latency_bound = true;
        result.narrowest.reset();
    }
    std::erase_if(crossed,
                  [&](std::size_t index) { return fabrics[index].bytes_per_s == unlimited; });
    result.fabrics = std::move(crossed);
    return result;
}

} // namespace het::core::model
