// SPDX-License-Identifier: MIT
#pragma once

#include "context/runtime.hpp"

#include <string>

namespace het::core {

/// Calibrates the context's devices, and describes them as a platform for `het sim`.
std::string platform_text(Runtime &runtime);

} // namespace het::core
