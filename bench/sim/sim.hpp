// SPDX-License-Identifier: MIT
// The benchmarks of the area "sim".
#pragma once

#include "../harness.hpp"

#include <filesystem>

namespace bench::sim {

void planner(Report &report);
void scale(Report &report);
void against_silicon(Report &report);
/// The same steps at small sizes on the CPU alone.
void rehearse_silicon(Report &report);

/// Beside the benchmark's results. What is written there stays, for `het sim` to be tried on.
inline std::filesystem::path folder() {
    const char *state = std::getenv("HET_STATE_DIR");
    auto path =
        std::filesystem::absolute(state != nullptr ? state : "").parent_path() / "bench-sim";
    create_directories(path);
    return path;
}

} // namespace bench::sim
