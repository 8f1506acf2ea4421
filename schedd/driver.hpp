// SPDX-License-Identifier: MIT
#pragma once

#include "policy/terms.hpp"

#include <sys/types.h>

namespace het::schedd {

/// Tells het.ko to enforce the terms for a process on each of its devices. It keeps no node open,
/// and warns once if it lacks permission.
void set_driver_share(pid_t process, const core::policy::Terms &terms);

} // namespace het::schedd
