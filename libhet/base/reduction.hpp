// SPDX-License-Identifier: MIT
// Partial results of the reducing uses.
#pragma once

#include "base/shape.hpp"

namespace het::core {

/// Sets `count` elements to the value that `use` leaves unchanged.
void fill_identity(Type type, Use use, void *data, std::size_t count);

/// Folds `count` elements of `part` into `total`.
void fold(Type type, Use use, void *total, const void *part, std::size_t count);

} // namespace het::core
