// SPDX-License-Identifier: MIT
#pragma once

#include "analysis/evaluator.hpp"

#include <optional>

namespace het::core::analysis {

/// What the ids and iterations for which an access surely runs do to its offset: it takes every
/// value `first + stride * i + ...` with each i below that stride's count.
struct Lattice {
    struct Axis {
        Integer stride, count;
        friend bool operator==(const Axis &, const Axis &) = default;
    };

    Integer first = 0;
    std::vector<Axis> axes;

    [[nodiscard]] Integer last() const;
};

/// For an access that runs whenever `conditions` are at least 0, for all values of the ids and of
/// `iterations`. Nothing unless those values form a box.
std::optional<Lattice> lattice_of(const Affine &offset, const Evaluator &evaluator,
                                  std::span<const Affine> conditions,
                                  std::span<const Symbol> iterations);

/// A store that surely runs, and how many bytes it writes.
struct SureWrite {
    Lattice places;
    Integer size;
};

/// Whether the writes leave no gap in `rows` runs of `width` bytes, from `first` on, `pitch` apart.
bool covers(std::vector<SureWrite> writes, Integer first, Integer width, Integer rows,
            Integer pitch);

} // namespace het::core::analysis
