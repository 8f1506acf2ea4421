// SPDX-License-Identifier: MIT
#pragma once

#include "analysis/affine.hpp"

namespace het::core::analysis {

/// Integer symbols, each with a range, and linear inequalities between them. Every bound that it
/// gives is true, though not always the tightest. Changes can be undone in reverse order.
class Constraints {
public:
    struct Mark {
        std::size_t symbols, inequalities, changes;
        bool contradictory;
    };

    Symbol add_symbol(const Interval &range);
    [[nodiscard]] const Interval &range_of(Symbol symbol) const { return ranges_[symbol]; }

    /// From now on `form` is at least 0.
    void assume(const Affine &form);
    /// Also adds its sums with earlier inequalities in which `symbol` cancels: with `a >= s`
    /// and `s >= b`, that is `a >= b`.
    void assume_transitively(const Affine &form, Symbol symbol);
    void assume_within(const Affine &form, const Interval &range);
    void assume_false() { contradictory_ = true; }
    /// Whether it has been found that no values satisfy all assumptions.
    [[nodiscard]] bool contradictory() const { return contradictory_; }

    /// From the symbols' ranges alone, which is quick.
    [[nodiscard]] Interval box_bounds(const Affine &form) const;
    [[nodiscard]] Interval bounds(const Affine &form) const;

    /// `form` with the values of the symbols that can have only one.
    [[nodiscard]] Affine simplified(const Affine &form) const;

    [[nodiscard]] Mark mark() const {
        return {ranges_.size(), inequalities_.size(), changes_.size(), contradictory_};
    }
    void roll_back(const Mark &mark);

private:
    [[nodiscard]] Integer upper_bound(Affine form) const;
    /// Narrows the ranges of an inequality's symbols, and returns whether any changed.
    bool narrow(const Affine &inequality);

    std::vector<Interval> ranges_;
    std::vector<Affine> inequalities_;
    std::vector<std::pair<Symbol, Interval>> changes_; ///< with the ranges that were before
    bool contradictory_ = false;
};

} // namespace het::core::analysis
