// SPDX-License-Identifier: MIT
#pragma once

#include "board/snapshot.hpp"

namespace het::schedd {

struct Options {
    std::string config; ///< empty: the defaults
    bool probe = true;
};

/// Holds back the signals that serve() takes, so that one sent during start-up waits for it.
void hold_signals();

/// Throws an Error for a bad configuration.
core::board::Snapshot read_policy(const Options &options);

/// Publishes `first` and keeps the board up to date until SIGTERM or SIGINT. Throws an Error if it
/// can't start. Call hold_signals() before it.
void serve(const Options &options, const core::board::Snapshot &first);

} // namespace het::schedd
