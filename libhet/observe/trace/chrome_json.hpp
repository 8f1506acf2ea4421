// SPDX-License-Identifier: MIT
#pragma once

#include "observe/trace/log.hpp"

#include <cstdio>

namespace het::core::trace {

/// Writes the format of Documentation/tracing.md. The caller checks `file` for errors.
void write_chrome_json(const Log &log, std::FILE *file);

} // namespace het::core::trace
