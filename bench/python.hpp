// SPDX-License-Identifier: MIT
#pragma once

// The Python in which the peers from PyTorch and CuPy run.
#include "graph/program.hpp"
#include "harness.hpp"

#include <cstdlib>

namespace bench {

inline std::string python() {
    const char *const chosen = std::getenv("HET_BENCH_PYTHON");
    return chosen != nullptr ? chosen : "python3";
}

/// If not, it reports that `what` is skipped.
inline bool python_has(const Report &report, const std::string &module, const std::string &what) {
    const char *const look =
        "import importlib.util, sys; print(importlib.util.find_spec(sys.argv[1]))";
    const bool found = graph::run_sibling("/usr/bin/env", {python(), "-c", look, module})
                           .output.starts_with("ModuleSpec");
    if (!found) {
        report.skip(what, "give make a PYTHON that has " + module);
    }
    return found;
}

} // namespace bench
