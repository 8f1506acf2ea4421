// SPDX-License-Identifier: MIT
#pragma once

#include "sharing/config.hpp"

namespace het::schedd {

struct Options {
    std::string config; ///< empty: the defaults
    bool probe = true;
    std::string system_root = "/"; ///< where /sys and /proc/stat are
};

/// Holds back the signals that serve() takes, so that one sent during start-up waits for it.
void hold_signals();

/// Throws an Error for a bad configuration.
core::board::Config read_config(const Options &options);

/// Serves programs, beginning with `first`, until SIGTERM or SIGINT. Throws an Error if it
/// can't start. Call hold_signals() before it.
void serve(const Options &options, const core::board::Config &first);

} // namespace het::schedd
