// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/ptx/code.hpp"

#include <string_view>

namespace het::core::cuda::ptx {

/// The kernel `entry` of a module, with its blocks in the order of the text. Loads from the
/// variable `zeroed` give zero. Throws Unreadable or std::out_of_range.
Function parse(std::string_view module, std::string_view entry, std::string_view zeroed);

} // namespace het::core::cuda::ptx
