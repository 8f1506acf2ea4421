// SPDX-License-Identifier: MIT
// OpenCL C's built-in types and functions, as CUDA C++.
#pragma once

#include "opencl_c/tokens.hpp"

#include <optional>

namespace het::core::cuda {

/// What goes before a translated kernel, whose own code belongs in namespace `__het_user`. It needs
/// `__HET_GROUP` defined as the group's three sizes.
std::string_view library_text();

/// What to call in place of a built-in function, or nothing if the library lacks it.
std::optional<std::string> library_function(const opencl_c::Token &name);

/// The library's selector for the components after a vector's dot, or nothing if `word` isn't such.
std::optional<std::string> lane_selector(std::string_view word);

} // namespace het::core::cuda
