// SPDX-License-Identifier: MIT
#pragma once

#include "base/kernel.hpp"

#include <string_view>
#include <vector>

namespace het::core::opencl_c {

/// What can be read of a kernel without a compiler. The fields are those of Kernel.
struct Signature {
    std::vector<Param> params;
    bool uses_groups = false;
    Extent required_group{0, 0, 0};
};

/// Throws ENOENT, listing the kernels that are there, if `source` has none called `entry`, and
/// ENOEXEC with the line if its parameters can't be read.
Signature read_signature(std::string_view source, std::string_view entry);

} // namespace het::core::opencl_c
