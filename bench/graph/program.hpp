// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace bench::graph {

struct Outcome {
    /// It doesn't exist, or a library that it needs doesn't.
    bool absent = false;
    std::string output; ///< both streams
    double seconds = 0; ///< from before it was started until after it had gone
    double cpu_seconds = 0;
    double peak_bytes = 0; ///< resident; at least the most that this process has had
};

/// The path of a file that lies beside this program.
std::string sibling(const std::string &name);

/// Runs a program that lies beside this one. Throws if it starts and then fails.
Outcome run_sibling(const std::string &name, std::vector<std::string> arguments);

} // namespace bench::graph
