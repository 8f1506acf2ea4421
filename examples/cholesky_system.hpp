// SPDX-License-Identifier: MIT
// The system A x = b: where it comes from, and how well an x solves it. Nothing here uses libhet,
// so the check is independent of what it checks.
#pragma once

#include "npy/array.hpp"

#include <optional>

namespace cholesky {

struct System {
    het::npy::Array a; ///< square, symmetric and finite; f32 or f64
    het::npy::Array b; ///< of a's type: a vector, or a column for each right-hand side

    [[nodiscard]] std::size_t size() const { return a.rows(); }
    [[nodiscard]] std::size_t sides() const { return b.shape().size() == 1 ? 1 : b.cols(); }
};

/// A random matrix, the same for a seed on every machine, and a b of ones.
System generate(std::size_t size, het_type type, std::uint64_t seed);

/// An empty `b_path` gives ones. Without a `type`, it is f32 if the files are, and else f64. Throws
/// an Error that names the file and what is wrong with it.
System load(const std::string &a_path, const std::string &b_path, std::optional<het_type> type);

het::npy::Array convert(const het::npy::Array &array, het_type type);

/// The worst column's |b - A x| / (|A| |x| + |b|), in the maximum norm. Infinite unless x is
/// finite.
double residual(const System &system, const het::npy::Array &x);

/// The residual that rounding alone doesn't reach.
double residual_limit(const System &system);

} // namespace cholesky
