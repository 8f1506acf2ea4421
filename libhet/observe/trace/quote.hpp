// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace het::core::trace {

/// A JSON or TOML string. Control characters and bytes that aren't UTF-8 are spelled out, as in
/// \xff.
std::string quote(std::string_view text);

} // namespace het::core::trace
