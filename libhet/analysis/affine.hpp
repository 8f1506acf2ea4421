// SPDX-License-Identifier: MIT
// Affine forms over integer symbols, and intervals.
#pragma once

#include "base/recycler.hpp"
#include "base/shape.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace het::core::analysis {

/// Wide enough for products of 64-bit numbers.
__extension__ using Integer = __int128;
using Symbol = std::uint32_t;

/// No number that is computed with is larger than this, so sums of a few can't overflow.
inline constexpr Integer huge = Integer{1} << 120U;

constexpr Integer power_of_two(unsigned exponent) { return Integer{1} << exponent; }
constexpr Integer magnitude(Integer value) { return value < 0 ? -value : value; }

/// Includes both ends.
struct Interval {
    Integer low = -huge, high = huge;

    [[nodiscard]] bool empty() const { return low > high; }
    [[nodiscard]] bool single() const { return low == high; }
    [[nodiscard]] Integer width() const { return high - low; }
    [[nodiscard]] bool contains(const Interval &inner) const {
        return low <= inner.low && inner.high <= high;
    }
};

inline constexpr Interval empty_interval{huge, -huge};

constexpr Interval hull(const Interval &a, const Interval &b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

constexpr Interval signed_range(unsigned bits) {
    return {-power_of_two(bits - 1), power_of_two(bits - 1) - 1};
}
constexpr Interval unsigned_range(unsigned bits) { return {0, power_of_two(bits) - 1}; }

/// A constant plus multiples of symbols.
class Affine {
public:
    struct Term {
        Symbol symbol;
        Integer factor;
        friend bool operator==(const Term &, const Term &) = default;
    };

    Affine(Integer constant = 0) : constant_(constant) {} // NOLINT(google-explicit-constructor)
    static Affine of(Symbol symbol, Integer factor = 1);

    [[nodiscard]] Integer constant() const { return constant_; }
    /// In the order of their symbols. No factor is zero.
    [[nodiscard]] const auto &terms() const { return terms_; }
    [[nodiscard]] Integer factor_of(Symbol symbol) const;
    /// Whether a product has been too large, so that the form says nothing.
    [[nodiscard]] bool overflowed() const { return overflowed_; }

    /// Applies `change` to the factor of each term, and keeps the constant.
    template <class Change> [[nodiscard]] Affine transform(const Change &change) const {
        Affine result(constant_);
        result.overflowed_ = overflowed_;
        for (const Term &term : terms_) {
            if (const Integer factor = change(term); factor != 0) {
                result.terms_.push_back({term.symbol, factor});
            }
        }
        return result;
    }

    /// An equal form modulo 2^bits, with the smallest numbers.
    [[nodiscard]] Affine reduced(unsigned bits) const;

    friend Affine combine(Integer a, const Affine &x, Integer b, const Affine &y);
    friend Affine operator+(const Affine &x, const Affine &y) { return combine(1, x, 1, y); }
    friend Affine operator-(const Affine &x, const Affine &y) { return combine(1, x, -1, y); }
    friend Affine operator*(Integer factor, const Affine &x) { return combine(factor, x, 0, {}); }
    friend bool operator==(const Affine &, const Affine &) = default;

private:
    Integer constant_;
    std::vector<Term, recycler::Allocator<Term>> terms_;
    bool overflowed_ = false;
};

/// a x + b y.
Affine combine(Integer a, const Affine &x, Integer b, const Affine &y);

/// Sets `overflowed`, and gives 0, if the product is beyond `huge`.
inline Integer product(Integer a, Integer b, bool &overflowed) {
    const auto is_short = [](Integer value) { return value == static_cast<std::int32_t>(value); };
    Integer result = 0;
    if (is_short(a) && is_short(b)) {
        const std::int64_t narrow = static_cast<std::int64_t>(a) * static_cast<std::int64_t>(b);
        return narrow;
    }
    if (__builtin_mul_overflow(a, b, &result) || result > huge || result < -huge) {
        overflowed = true;
        return 0;
    }
    return result;
}

} // namespace het::core::analysis
