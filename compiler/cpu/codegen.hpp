// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

namespace het::compiler {

CpuCode compile_for_cpu(const Request &request);

} // namespace het::compiler
