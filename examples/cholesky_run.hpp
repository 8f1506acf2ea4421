// SPDX-License-Identifier: MIT
#pragma once

#include <het/het.h>

#include <optional>
#include <string>

namespace cholesky {

/// Bounds the jobs, whose number grows with its cube.
inline constexpr std::uint64_t max_tiles = 128;

struct Options {
    std::string a, b, out, device; ///< empty if not given
    std::uint64_t size = 2048;
    std::uint64_t seed = 1;
    std::optional<std::uint64_t> tile;
    std::optional<het_type> type;
};

/// Solves the system and reports on it. Throws a het::core::Error for bad input, and anything else
/// if the work failed.
void run(const Options &options);

} // namespace cholesky
