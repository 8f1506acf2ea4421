// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string_view>

namespace het::schedd {

/// syslog's numbers.
enum class Level : std::uint8_t { error = 3, warning = 4, info = 6 };

/// Writes a line to standard error, in the form that systemd's journal reads if that is where it
/// leads. A failure to write is ignored.
void log(Level level, std::string_view message);

} // namespace het::schedd
