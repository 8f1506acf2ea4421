// SPDX-License-Identifier: MIT
#pragma once

namespace het::core {

/// What one work-item of a kernel does, as its author declares or its access summary shows.
struct Traits {
    double flops = 0;     ///< arithmetic of any type
    double bytes = 0;     ///< of global memory, read plus written
    double branches = 0;  ///< that neighbouring work-items may take differently
    unsigned nesting = 0; ///< of those branches
    double barriers = 0;
    double atomics = 0;
    bool float64 = false;
    /// False if a loop's length had to be guessed, so that the counts are only a lower bound.
    bool exact = true;
};

} // namespace het::core
