// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

namespace het::compiler {

/// A module whose `device_entry` takes the hidden words and then the kernel's arguments, with an
/// offset into dynamic shared memory for each `local` one. A launch has the slice's groups.
std::string compile_to_ptx(const Request &request);

} // namespace het::compiler
