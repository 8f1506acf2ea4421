// SPDX-License-Identifier: MIT
// Makes a functor check its accesses. include/het/bounds.hpp is the functor's side.
#pragma once

#include "engines/native_call.hpp"

#include <functional>

namespace het::core {

/// Calls `run(part, checked)` for parts that make up `slice`. Those to check are its first and last
/// work-group, and two in its middle, since a stencil often skips the range's border.
void cut_out_sample(const Slice &slice, const std::function<void(const Slice &, bool)> &run);

/// Throws EFAULT, naming the argument and the element, if there was a violation.
void refuse_violation(const Kernel &kernel, const het_violation &violation);

/// Runs the kernel's CPU variant on `slice`, which `call` describes, and throws at a violation.
void call_with_checks(const Kernel &kernel, het_call &call, const Slice &slice,
                      std::span<const het_arg_footprint> footprints, Checks checks);

std::vector<het_arg_footprint> footprints_of(const Launch &launch);

} // namespace het::core
