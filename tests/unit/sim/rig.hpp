// SPDX-License-Identifier: MIT
#pragma once

#include "input/load.hpp"
#include "report/summary.hpp"

namespace het::sim {

inline Scenario scenario_of(const std::string &platform, const std::string &workload) {
    return parse_scenario(workload, "workload", model::parse_platform(platform, "platform"));
}

} // namespace het::sim
