// SPDX-License-Identifier: MIT
#include "analysis/affine.hpp"

namespace het::core::analysis {

Affine Affine::of(Symbol symbol, Integer factor) {
    Affine form;
    if (factor != 0) {
        form.terms_.push_back({symbol, factor});
    }
    return form;
}

Integer Affine::factor_of(Symbol symbol) const {
    const auto found = std::ranges::find(terms_, symbol, &Term::symbol);
    return found != terms_.end() ? found->factor : 0;
}

Affine Affine::reduced(unsigned bits) const {
    const auto reduce = [half = power_of_two(bits - 1)](Integer value) {
        return ((value + half) & ((2 * half) - 1)) - half;
    };
    Affine result = transform([&](const Term &term) { return reduce(term.factor); });
    result.constant_ = reduce(constant_);
    return result;
}

Affine combine(Integer a, const Affine &x, Integer b, const Affine &y) {
    Affine sum;
    bool &overflowed = sum.overflowed_ = x.overflowed_ || y.overflowed_;
    sum.constant_ = product(a, x.constant_, overflowed) + product(b, y.constant_, overflowed);
    sum.terms_.reserve(x.terms_.size() + y.terms_.size());
    auto left = x.terms_.begin();
    auto right = y.terms_.begin();
    while (left != x.terms_.end() || right != y.terms_.end()) {
        const Symbol symbol = std::min(left != x.terms_.end() ? left->symbol : UINT32_MAX,
                                       right != y.terms_.end() ? right->symbol : UINT32_MAX);
        Integer factor = 0;
        if (left != x.terms_.end() && left->symbol == symbol) {
            factor += product(a, (left++)->factor, overflowed);
        }
        if (right != y.terms_.end() && right->symbol == symbol) {
            factor += product(b, (right++)->factor, overflowed);
        }
        if (factor != 0) {
            sum.terms_.push_back({symbol, factor});
        }
    }
    return sum;
}

} // namespace het::core::analysis
