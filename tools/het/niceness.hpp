// SPDX-License-Identifier: MIT
#pragma once

#include "policy/terms.hpp"

namespace het::cli {

/// Gives the kernel's scheduler this process's terms, which its threads and children inherit. It
/// never undoes a `nice` that came before, and raises the priority only as far as it may.
void set_niceness(const core::policy::Terms &terms);

} // namespace het::cli
