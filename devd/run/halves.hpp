// SPDX-License-Identifier: MIT
// potrf and syrk have no range to cut. A long one runs as smaller built-ins instead, by the
// recursive algorithm, so that it can be held and cancelled between them. A gemm has halves too,
// which a CPU runs faster than slices of its range.
#pragma once

#include "run/call.hpp"

namespace het::devd {

struct Step {
    Call call;
    std::size_t rows_above = 0; ///< of a potrf: how much of the larger matrix comes before it
};

/// The calls that do what `call` does, in order. None if it isn't one of the three, or is small.
/// `desc` is what it was bound to.
std::vector<Step> halves_of(const Call &call, const core::JobDesc &desc);

} // namespace het::devd
