// SPDX-License-Identifier: MIT
#pragma once

#include "sharing/snapshot.hpp"

/// From the plug-in het-config, which keeps the TOML parser out of programs that have no such file.
/// Throws an Error that reads "FILE:LINE: KEY: cause".
extern "C" [[gnu::visibility("default")]] void
het_config_load(const std::string &file, het::core::board::Snapshot &snapshot);
