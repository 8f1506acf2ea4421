// SPDX-License-Identifier: MIT
#include "analysis/constraints.hpp"

#include <utility>

namespace het::core::analysis {
namespace {

// These limit only the precision.
constexpr std::size_t max_inequalities = 96;
constexpr unsigned narrowing_rounds = 4;
constexpr unsigned elimination_steps = 6;

Integer gcd(Integer a, Integer b) {
    while (b != 0 && a != 1) {
        a = std::exchange(b, b == 1 ? 0 : a % b);
    }
    return a;
}

std::pair<Integer, Integer> in_lowest_terms(Integer a, Integer b) {
    const Integer common = gcd(a, b);
    return common == 1 ? std::pair(a, b) : std::pair(a / common, b / common); // division is slow
}

/// The same inequality over the integers, with its factors as small as they can be.
Affine tightened(const Affine &inequality) {
    Integer common = 0;
    for (const Affine::Term &term : inequality.terms()) {
        common = gcd(magnitude(term.factor), common);
    }
    if (common <= 1) {
        return inequality;
    }
    return inequality.transform([&](const Affine::Term &term) { return term.factor / common; }) -
           inequality.constant() + floor_div(inequality.constant(), common);
}

} // namespace

Symbol Constraints::add_symbol(const Interval &range) {
    ranges_.push_back(range);
    return ranges_.size() - 1;
}

Interval Constraints::box_bounds(const Affine &form) const {
    bool overflowed = form.overflowed();
    Interval sum{form.constant(), form.constant()};
    for (const auto &[symbol, factor] : form.terms()) {
        const Interval &range = ranges_[symbol];
        sum.low += product(factor, factor > 0 ? range.low : range.high, overflowed);
        sum.high += product(factor, factor > 0 ? range.high : range.low, overflowed);
        if (overflowed || !Interval().contains(sum)) {
            return {};
        }
    }
    return overflowed ? Interval() : sum;
}

Affine Constraints::simplified(const Affine &form) const {
    Affine result = form;
    for (const auto &[symbol, factor] : form.terms()) {
        if (ranges_[symbol].single()) {
            result = combine(1, result, factor, Affine(ranges_[symbol].low) - Affine::of(symbol));
        }
    }
    return result;
}

/// Adding a multiple of an inequality can only raise the form. Each step adds the one that cancels
/// a symbol and gives the lowest bound: a greedy form of Fourier-Motzkin elimination.
Integer Constraints::upper_bound(Affine form) const {
    Integer best = box_bounds(form).high;
    Integer scale = 1;
    for (unsigned step = 0; step < elimination_steps && !form.terms().empty(); ++step) {
        Affine next;
        Integer next_scale = 0;
        for (const Affine &inequality : inequalities_) {
            for (const auto &[symbol, theirs] : inequality.terms()) {
                const Integer mine = form.factor_of(symbol);
                if (mine == 0 || (mine > 0) == (theirs > 0) || ranges_[symbol].single()) {
                    continue;
                }
                const auto [times, their_times] =
                    in_lowest_terms(magnitude(theirs), magnitude(mine));
                Affine sum = combine(times, form, their_times, inequality);
                bool overflowed = false;
                const Integer sum_scale = product(scale, times, overflowed);
                if (const Integer high = box_bounds(sum).high;
                    !overflowed && high < huge && floor_div(high, sum_scale) < best) {
                    best = floor_div(high, sum_scale);
                    next = std::move(sum);
                    next_scale = sum_scale;
                }
            }
        }
        if (next_scale == 0) {
            break;
        }
        form = std::move(next);
        scale = next_scale;
    }
    return best;
}

Interval Constraints::bounds(const Affine &form) const {
    if (inequalities_.empty() || form.terms().size() < 2) {
        return box_bounds(form);
    }
    return {-upper_bound(-1 * form), upper_bound(form)};
}

bool Constraints::narrow(const Affine &inequality) {
    const Integer slack = box_bounds(inequality).high;
    contradictory_ = contradictory_ || slack < 0;
    bool changed = false;
    for (const auto &[symbol, factor] : inequality.terms()) {
        Interval &range = ranges_[symbol];
        bool overflowed = false;
        if (!contradictory_ && slack < huge &&
            product(magnitude(factor), range.width(), overflowed) > slack) {
            const Integer room = floor_div(slack, magnitude(factor));
            changes_.emplace_back(symbol, range);
            range = factor > 0 ? Interval{range.high - room, range.high}
                               : Interval{range.low, range.low + room};
            changed = true;
        }
    }
    return changed;
}

void Constraints::assume(const Affine &form) {
    if (contradictory_ || box_bounds(form).low >= 0) {
        return;
    }
    const Affine inequality = tightened(simplified(form));
    if (inequality.terms().size() > 1) {
        contradictory_ = upper_bound(inequality) < 0;
        if (inequalities_.size() < max_inequalities) {
            inequalities_.push_back(inequality);
        }
    }
    bool changed = narrow(inequality);
    for (unsigned round = 0; round < narrowing_rounds && std::exchange(changed, false); ++round) {
        for (const Affine &other : inequalities_) {
            changed = narrow(other) || changed;
        }
    }
}

void Constraints::assume_transitively(const Affine &form, Symbol symbol) {
    const Integer mine = form.factor_of(symbol);
    const std::size_t known = inequalities_.size();
    assume(form);
    for (std::size_t index = 0; index < known && mine != 0; ++index) {
        const Integer theirs = inequalities_[index].factor_of(symbol);
        if (theirs != 0 && (theirs > 0) != (mine > 0)) {
            assume(combine(magnitude(theirs), form, magnitude(mine), inequalities_[index]));
        }
    }
}

void Constraints::assume_within(const Affine &form, const Interval &range) {
    if (range.low > -huge) {
        assume(form - range.low);
    }
    if (range.high < huge) {
        assume(range.high - form);
    }
}

void Constraints::roll_back(const Mark &mark) {
    for (; changes_.size() > mark.changes; changes_.pop_back()) {
        ranges_[changes_.back().first] = changes_.back().second;
    }
    ranges_.resize(mark.symbols);
    inequalities_.resize(mark.inequalities);
    contradictory_ = mark.contradictory;
}

} // namespace het::core::analysis
