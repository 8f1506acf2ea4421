// SPDX-License-Identifier: MIT
#pragma once

#include "base/region_map.hpp"
#include "graph/job_desc.hpp"

#include <memory>
#include <vector>

namespace het::core {

using MemoryId = unsigned;
inline constexpr MemoryId host_memory = 0;
inline constexpr MemoryId max_memories = 64;

/// Which memories hold the current value of each element of a buffer, or will once the commands
/// given so far have run.
class Validity {
public:
    /// `zeroed`: the buffer is all zero, as new memory is everywhere.
    Validity(const Shape &shape, bool zeroed);

    struct Gap {
        Rect rect;
        MemoryId source; ///< the preferred memory if it can be
    };

    /// What `memory` lacks of `rect`, in few rectangles.
    [[nodiscard]] std::vector<Gap> missing(const Rect &rect, MemoryId memory,
                                           MemoryId preferred = host_memory) const;

    /// Appends the commands that a reader of `rect` in `memory` must still wait for.
    void arrivals(const Rect &rect, MemoryId memory,
                  std::vector<std::shared_ptr<CommandStatus>> &into) const;

    /// Whether `memory` has all of `rect`, or will without another copy.
    [[nodiscard]] bool holds(const Rect &rect, MemoryId memory) const;
    /// Whether the host has all of `rect` now. With `alone`, no other memory has any of it.
    [[nodiscard]] bool at_home(const Rect &rect, bool alone) const {
        const Cell *const cell = cells_.uniform();
        return (cell != nullptr && cell->holders == 1 && cell->coming.empty()) ||
               each_at_home(rect, alone);
    }
    /// Whether some of `rect` counts on new memory being zero.
    [[nodiscard]] bool any_untouched(const Rect &rect) const;

    /// `memory` no longer holds `rect`. Another does.
    void dropped(const Rect &rect, MemoryId memory);

    void copied(const Rect &rect, MemoryId memory, const std::shared_ptr<CommandStatus> &arrival);

    /// `memory` becomes the only holder. Null: no reader is placed until the write is done.
    void written(const Rect &rect, MemoryId memory, const std::shared_ptr<CommandStatus> &arrival);

private:
    struct Cell {
        std::uint64_t holders = 0;
        std::vector<std::pair<MemoryId, std::shared_ptr<CommandStatus>>> coming;

        /// Without those whose copy failed, unless that leaves none: readers then get its error.
        [[nodiscard]] std::uint64_t sound_holders() const;
        [[nodiscard]] std::uint64_t lost_holders() const;
        friend bool operator==(const Cell &, const Cell &) = default;
    };

    [[nodiscard]] bool each_at_home(const Rect &rect, bool alone) const;
    /// Drops those that are over, which would keep their cells apart for ever.
    void forget_arrivals();

    RegionMap<Cell> cells_;
};

} // namespace het::core
