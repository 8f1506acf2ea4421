// SPDX-License-Identifier: MIT
#pragma once

#include "sharing/status.hpp"

namespace het::cli {

/// Throws WorkFailed if het-schedd isn't serving.
core::board::Status read_board();

} // namespace het::cli
