// SPDX-License-Identifier: MIT
// Jobs that work on the host's copy of a buffer. libhet brings it up to date for them.
#pragma once

#include "machine.hpp"
#include "memory.hpp"

namespace het::icd {

/// Between a buffer and the program's memory. Both regions have the same extent.
struct Transfer {
    enum class Direction : std::uint8_t { read, write };

    Direction direction;
    Region in_buffer, in_host;
    std::byte *host; ///< what `in_host` is counted from
};

Job submit_transfer(const Memory &memory, const Transfer &transfer, const Ordering &ordering);

/// A job that does nothing but declare `use` of a region, for the program to do through a mapping.
Job submit_host_use(const Memory &memory, const Region &region, het_use use,
                    const Ordering &ordering);

/// A job that does nothing, to take the time at which its predecessors are done.
Job submit_marker(const Ordering &ordering);

} // namespace het::icd
