// SPDX-License-Identifier: MIT
#pragma once

#include "sharing/status.hpp"

#include <functional>

namespace het::cli {

/// Throws WorkFailed if het-schedd isn't serving.
core::board::Status read_board();

/// The table of programs. `count` gives its column for launches, under the heading `launches`.
std::string
format_programs(const std::vector<core::board::ProgramUse> &programs, const std::string &launches,
                const std::function<std::string(const core::board::ProgramUse &)> &count);

} // namespace het::cli
