// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job_desc.hpp"

namespace het::core {

/// `spec` with the range in which the kernel goes once through its first output, or else through
/// its inputs. Throws EINVAL, asking for a range, if that isn't clear.
RangeSpec with_default_range(const Kernel &kernel, std::span<const Arg> args, RangeSpec spec);

} // namespace het::core
