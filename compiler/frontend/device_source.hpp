// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

namespace het::compiler {

/// Rewrites a preprocessed kernel for another vendor's OpenCL compiler, so that it can't tell a
/// slice from the whole range. It is launched with the slice's groups from the origin. It takes the
/// range, the slice's begin and end, and the number of dimensions, and then its own arguments. With
/// all of the former zero it does nothing.
std::string write_device_source(const Request &request);

} // namespace het::compiler
