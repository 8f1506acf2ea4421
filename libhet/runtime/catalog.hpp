// SPDX-License-Identifier: MIT
// What a context knows of each kernel on each route. The runtime's lock protects it.
#pragma once

#include "runtime/topology.hpp"

#include <unordered_map>

namespace het::core {

/// A kernel compiled for one route and group size.
struct Build {
    Stage stage = Stage::untouched;
    Clock::time_point since;
    std::unique_ptr<Program> program;
    Failure error;
    double credit = 0; ///< what jobs have lost because it wasn't built, in cost
};

struct KernelOnRoute {
    Route *route = nullptr;
    Failure refusal;
    std::map<Extent, Build> builds;
    policy::History *history = nullptr;
    double occupancy = 1;            ///< of its latest launch
    std::map<int, double> curiosity; ///< by size class; see policy::pick()
};

struct KernelRecord {
    std::deque<KernelOnRoute> routes;

    /// Asks the device about the kernel, the first time.
    KernelOnRoute &on(Route &route, const Kernel &kernel) {
        for (KernelOnRoute &known : routes) {
            if (known.route == &route) {
                return known;
            }
        }
        KernelOnRoute &added = routes.emplace_back();
        added.route = &route;
        added.history = &route.histories[kernel.fingerprint];
        try {
            if (const auto reason = route.device->refusal(kernel)) {
                throw Error(ENOTSUP, "{}", *reason);
            }
        } catch (...) {
            added.refusal = to_failure(current_error());
        }
        return added;
    }
};

/// By fingerprint.
using Catalog = std::unordered_map<std::uint64_t, KernelRecord>;

} // namespace het::core
