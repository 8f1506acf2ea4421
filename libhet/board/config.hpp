// SPDX-License-Identifier: MIT
// The TOML file of weights and energy models that Documentation/schedd.md describes.
#pragma once

#include "board/snapshot.hpp"

#include <string>
#include <string_view>

namespace het::core::board {

inline constexpr std::size_t max_config_bytes = 256U << 10U;
/// Bounds how deep dotted keys can nest, which the parser doesn't.
inline constexpr std::size_t max_config_dots = 8192;

/// Gives what the board can hold, or throws an Error that reads "FILE:LINE: KEY: cause".
Snapshot parse_config(std::string_view text, const std::string &file);

Snapshot load_config(const std::string &file);

} // namespace het::core::board
