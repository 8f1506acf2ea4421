// SPDX-License-Identifier: MIT
// What one job of a source kernel touches, and what it costs.
#pragma once

#include "analysis/coverage.hpp"
#include "analysis/reach.hpp"
#include "base/traits.hpp"
#include "base/variant.hpp"

namespace het::core::analysis {

struct Argument {
    /// Local memory is one row of bytes.
    ViewShape view;
    /// The offset of the view in its buffer, of which only the lowest bits matter.
    std::uint64_t start = 0;
    std::string_view scalar;
};

struct ArgumentFindings {
    /// Of the accesses that can run and that stay in the view.
    std::optional<Reach> reach;
    bool read = false, written = false;
    bool stored = false; ///< written other than by an atomic
    /// Some access can run that isn't known to stay in the view.
    bool unbounded = false;
    /// Some access is known to run outside the view.
    bool overruns = false;
    /// Some access may be to another argument instead.
    bool shared_access = false;
    /// The one kind of atomic, on whole elements, that all accesses are.
    std::optional<source::AccessKind> reduction;
    std::vector<SureWrite> sure_writes;
    /// For each dimension, how many bytes a step of the group moves the first access that has one.
    std::array<Integer, 3> strides{};
};

struct Findings {
    std::vector<ArgumentFindings> arguments;
    /// Each check is of the range. Whether the columns need one too depends on the footprint.
    std::vector<AccessMode> accesses;
    bool may_overflow = false;
    Traits traits;
};

/// The slice isn't empty.
Findings infer(const source::Summary &summary, const Slice &slice, bool uses_groups,
               std::span<const Argument> arguments);

} // namespace het::core::analysis
