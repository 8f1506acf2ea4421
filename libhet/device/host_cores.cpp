// SPDX-License-Identifier: MIT
#include "device/host_cores.hpp"

#include "base/affinity.hpp"
#include "base/paths.hpp"
#include "engines/cpu/cores.hpp"

namespace het::core {

RuntimeOptions with_clusters(RuntimeOptions options, Warnings &warnings) {
    auto &clusters = options.clusters;
    if (!clusters.empty()) {
        return options;
    }
    const auto cpus = allowed_cpus();
    clusters = {{cpus}};
    try {
        if (cpu::may_be_heterogeneous(cpus)) {
            reinterpret_cast<decltype(&het_hwloc_clusters)>(
                plugin_symbol("hwloc", "het_hwloc_clusters"))(cpus, clusters);
        }
    } catch (...) {
        warnings.add(fmt::format("all cores are taken to be alike: {}", current_error().what()));
    }
    clusters = cpu::share_threads(std::move(clusters), options.cpu_threads);
    return options;
}

} // namespace het::core
