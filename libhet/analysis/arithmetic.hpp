// SPDX-License-Identifier: MIT
#pragma once

#include "analysis/constraints.hpp"
#include "source/summary.hpp"

#include <optional>

namespace het::core::analysis {

/// Machine arithmetic on affine forms. A form stands for an integer of some width only modulo
/// 2^bits, and is brought into the signed or unsigned range when an operation depends on which. A
/// result that isn't affine is a new symbol, with what is known of it as constraints.
class Arithmetic {
public:
    struct Mark {
        Constraints::Mark constraints;
        std::size_t quotients;
    };

    Constraints facts;

    Affine symbol_in(const Interval &range) {
        return range.single() ? Affine(range.low) : Affine::of(facts.add_symbol(range));
    }
    Affine unknown(unsigned bits) { return symbol_in(signed_range(bits)); }

    /// The one of the form's values modulo the size of `range` that is in it.
    Affine wrap(const Affine &form, const Interval &range);
    Affine as_signed(const Affine &form, unsigned bits) { return wrap(form, signed_range(bits)); }
    Affine as_unsigned(const Affine &form, unsigned bits) {
        return wrap(form, unsigned_range(bits));
    }

    /// For the operations from `add` to `bit_xor`.
    Affine apply(source::Operation operation, const Affine &left, const Affine &right,
                 unsigned bits);

    [[nodiscard]] std::optional<Integer> constant_of(const Affine &form) const;
    [[nodiscard]] bool is_within(const Affine &form, const Interval &range) const {
        return range.contains(facts.box_bounds(form)) || range.contains(facts.bounds(form));
    }

    /// While it is set, forms that have this symbol are taken not to wrap. That can give a guess,
    /// but never a fact.
    std::optional<Symbol> never_wraps;

    [[nodiscard]] Mark mark() const { return {facts.mark(), quotients_.size()}; }
    void roll_back(const Mark &mark);

private:
    struct Quotient {
        Affine dividend;
        Integer divisor;
        Affine value;
    };

    /// Rounds down. Equal divisions give one symbol, so that `i / n * n + i % n` is `i`.
    Affine quotient(const Affine &dividend, Integer divisor);
    Affine multiply(const Affine &left, const Affine &right, unsigned bits);
    Affine divide(const Affine &dividend, const Affine &divisor, bool remainder, unsigned bits);
    Affine shift_right(const Affine &value, const Affine &count, unsigned bits);
    Affine bitwise_and(const Affine &left, const Affine &right, unsigned bits);
    Affine bitwise_or(const Affine &left, const Affine &right, bool exclusive, unsigned bits);

    std::vector<Quotient> quotients_;
};

/// The largest power of two, up to `most`, that divides every value of the form.
Integer alignment_of(const Affine &form, Integer most);

} // namespace het::core::analysis
