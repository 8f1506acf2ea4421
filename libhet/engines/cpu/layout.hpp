// SPDX-License-Identifier: MIT
// The machine's cores, as hwloc describes them.
#pragma once

#include "base/handle.hpp"
#include "engines/cpu/cluster.hpp"

#include <hwloc.h>

namespace het::core::cpu {

using Layout = Owned<hwloc_topology_t, hwloc_topology_destroy>;

/// This machine's, or the one that `synthetic` describes in hwloc's notation.
Layout load_layout(const char *synthetic = nullptr);

/// The fastest first. Cores that differ only by a little in their top frequency are one cluster.
std::vector<Cluster> clusters_in(const Layout &layout, std::span<const unsigned> cpus);

Surroundings surroundings_in(const Layout &layout, std::span<const unsigned> cpus);

} // namespace het::core::cpu
