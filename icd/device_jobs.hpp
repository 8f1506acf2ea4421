// SPDX-License-Identifier: MIT
// Copies and fills. They are kernels in OpenCL C, so they run where the data is.
//
// Each function may give up the platform's mutex, to compile its kernel. The memory objects must
// live until the result has been called.
#pragma once

#include "machine.hpp"
#include "memory.hpp"

#include <string_view>

namespace het::icd {

using Submit = std::function<Job(const Ordering &)>;

Submit prepare_copy(const Memory &from, const Region &source, const Memory &to,
                    const Region &target);

/// The pattern's size is a power of two that divides the region's.
Submit prepare_fill(const Memory &memory, const Region &region, std::string_view pattern);

} // namespace het::icd
