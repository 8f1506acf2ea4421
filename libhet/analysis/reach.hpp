// SPDX-License-Identifier: MIT
// Where in a view an offset can be, as a function of the work-group.
#pragma once

#include "analysis/evaluator.hpp"
#include "base/footprint.hpp"

namespace het::core::analysis {

/// A view, in elements.
struct ViewShape {
    std::uint64_t rows = 0, cols = 0;
    std::uint64_t pitch = 0; ///< of its buffer
    std::size_t element_size = 1;

    [[nodiscard]] bool has_gaps() const { return rows > 1 && cols < pitch; }
};

/// A span whose accesses may be made by only some of the job's work-groups.
struct PartialSpan {
    Span span;
    std::array<Interval, 3> groups;
};

/// Of one or several accesses that stay in their view. Each form is there if all of them fit it.
struct Reach {
    std::optional<PartialSpan> flat;
    std::optional<std::array<PartialSpan, 2>> rows_and_cols;
};

/// For an access of `size` bytes in the evaluator's current region. Nothing if it may leave the
/// view.
std::optional<Reach> reach_of(const Affine &offset, Integer size, const ViewShape &view,
                              const Evaluator &evaluator);

/// Of a footprint that the program has declared for a job. Groups are counted as the evaluator
/// does.
Reach reach_of(const het_footprint &declared, bool flat, const ViewShape &view, const Slice &slice,
               bool per_group);

Reach either(const Reach &a, const Reach &b);

/// Nothing if it fits neither form. The slices along a dimension leave no gaps between them.
std::optional<Footprint> footprint_of(const Reach &reach, bool per_group);

} // namespace het::core::analysis
