// SPDX-License-Identifier: MIT
#include "engines/cpu/layout.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace het::core::cpu {
namespace {

/// Cores whose speeds are within this ratio are one cluster. Turbo-favoured cores differ by less.
constexpr double alike = 0.85;

struct Kind {
    std::vector<unsigned> cpus; ///< of those asked about
    std::string type;
    double speed = 0; ///< in any one unit for all kinds
};

Kind read_kind(const Layout &layout, unsigned index, std::span<const unsigned> cpus) {
    const Owned<hwloc_bitmap_t, hwloc_bitmap_free> set(hwloc_bitmap_alloc());
    unsigned count = 0;
    hwloc_info_s *infos = nullptr;
    if (!set ||
        hwloc_cpukinds_get_info(layout.get(), index, set.get(), nullptr, &count, &infos, 0) != 0) {
        throw Error(errno, "hwloc can't describe the kinds of cores");
    }
    const auto info = [&](std::string_view name) {
        const auto *found = std::ranges::find(infos, infos + count, name, &hwloc_info_s::name);
        return found != infos + count ? found->value : "";
    };
    const double capacity = std::strtod(info("LinuxCapacity"), nullptr);
    const double megahertz = std::strtod(info("FrequencyMaxMHz"), nullptr);
    Kind kind{.type = info("CoreType")};
    // Many x86 kernels give all cores the same capacity, and only x86 has types.
    kind.speed = megahertz > 0 && (capacity <= 0 || !kind.type.empty()) ? megahertz : capacity;
    kind.speed = std::max(kind.speed, 1.0);
    std::ranges::copy_if(cpus, std::back_inserter(kind.cpus),
                         [&](unsigned cpu) { return hwloc_bitmap_isset(set.get(), cpu) != 0; });
    return kind;
}

} // namespace

Layout load_layout(const char *synthetic) {
    hwloc_topology_t made = nullptr;
    Layout layout(hwloc_topology_init(&made) == 0 ? made : nullptr);
    // By default hwloc moves the calling thread from core to core, to ask each about itself.
    if (!layout || hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) != 0 ||
        (synthetic != nullptr && hwloc_topology_set_synthetic(made, synthetic) != 0) ||
        hwloc_topology_load(made) != 0) {
        throw Error(EIO, "hwloc can't describe the machine: {}",
                    std::generic_category().message(errno));
    }
    return layout;
}

std::vector<Cluster> clusters_in(const Layout &layout, std::span<const unsigned> cpus) {
    std::vector<Kind> kinds;
    std::size_t known = 0;
    for (int index = hwloc_cpukinds_get_nr(layout.get(), 0); index-- > 0;) {
        known += kinds.emplace_back(read_kind(layout, index, cpus)).cpus.size();
    }
    if (known != cpus.size()) {
        return {{{cpus.begin(), cpus.end()}, static_cast<unsigned>(cpus.size())}};
    }
    std::ranges::sort(kinds, std::greater{},
                      [](const Kind &kind) { return std::tie(kind.speed, kind.type); });
    std::vector<Cluster> clusters;
    const Kind *leader = nullptr;
    for (const Kind &kind : kinds) {
        if (leader == nullptr || kind.type != leader->type || kind.speed < alike * leader->speed) {
            leader = &kind;
            clusters.emplace_back().capacity =
                static_cast<unsigned>(std::ceil(1024 * kind.speed / kinds.front().speed));
        }
        Cluster &cluster = clusters.back();
        std::ranges::copy(kind.cpus, std::back_inserter(cluster.cpus));
        std::ranges::sort(cluster.cpus);
        cluster.threads = static_cast<unsigned>(cluster.cpus.size());
    }
    std::erase_if(clusters, [](const Cluster &cluster) { return cluster.cpus.empty(); });
    return clusters;
}

Surroundings surroundings_in(const Layout &layout, std::span<const unsigned> cpus) {
    Surroundings found;
    for (const unsigned cpu : cpus) {
        const hwloc_obj *unit = hwloc_get_pu_obj_by_os_index(layout.get(), cpu);
        // A later node around the same cores is a slower tier of memory.
        const int node = unit != nullptr ? hwloc_bitmap_first(unit->nodeset) : -1;
        if (cpu != cpus.front()) {
            found.numa_node = node == found.numa_node ? node : -1;
            continue;
        }
        found.numa_node = node;
        for (; unit != nullptr; unit = unit->parent) {
            if (hwloc_obj_type_is_dcache(unit->type) != 0 && unit->attr->cache.depth <= 3) {
                found.cache_bytes.at(unit->attr->cache.depth - 1) = unit->attr->cache.size;
            }
        }
    }
    return found;
}

} // namespace het::core::cpu

void het_hwloc_clusters(std::span<const unsigned> cpus,
                        std::vector<het::core::cpu::Cluster> &clusters) {
    clusters = het::core::cpu::clusters_in(het::core::cpu::load_layout(), cpus);
}

void het_hwloc_surroundings(std::span<const unsigned> cpus,
                            het::core::cpu::Surroundings &surroundings) {
    surroundings = het::core::cpu::surroundings_in(het::core::cpu::load_layout(), cpus);
}
