// SPDX-License-Identifier: MIT
#pragma once

#include <compare>
#include <cstdint>
#include <tuple>
#include <vector>

namespace het::core {

/// How one of a kernel's accesses is compiled.
struct AccessMode {
    enum class Check : std::uint8_t {
        none,
        range,   ///< it must lie in its object's window
        columns, ///< and also in the window's columns
    };

    Check check = Check::none;
    std::uint8_t alignment = 0; ///< at most this is assumed; 0: what the source says
    friend auto operator<=>(const AccessMode &, const AccessMode &) = default;
};

/// What code that is compiled from OpenCL C may assume about a job. The defaults suit any job of a
/// trusted kernel.
struct Variant {
    std::vector<AccessMode> accesses; ///< in the summary's order; empty: all as the source has them
    std::uint64_t windowed = 0;       ///< a bit for each parameter that is passed with a Window
    std::uint64_t read_only = 0;      ///< a bit for each parameter that checked code can't write
    std::uint64_t null = 0;           ///< a bit for each parameter that is a null pointer
    std::uint32_t dims = 1;
    bool overlapping = true; ///< a view that is written may overlap another
    bool overflows = false;  ///< a signed index may overflow, and must then wrap
    bool large = true;       ///< a range or a view's size in bytes may need over 31 bits
    bool repitched = false;  ///< the rows of a windowed buffer are stored with a smaller pitch
    bool robust = false;     ///< an access that fails its check is left out, and the kernel goes on
    bool no_offset = false;  ///< the kernel is a program's, and its global offset is 0

    auto fields() {
        return std::tie(accesses, windowed, read_only, null, dims, overlapping, overflows, large,
                        repitched, robust, no_offset);
    }
    friend auto operator<=>(const Variant &, const Variant &) = default;
};

} // namespace het::core
