// SPDX-License-Identifier: MIT
#include "analysis/arithmetic.hpp"

namespace het::core::analysis {
namespace {

using source::Operation;

Integer lowest_bit(Integer value) { return value & -value; }
bool is_power_of_two(Integer value) { return value > 0 && lowest_bit(value) == value; }

/// The least power of two that is larger than `value`.
Integer power_above(Integer value) {
    Integer power = 1;
    while (power <= value) {
        power *= 2;
    }
    return power;
}

} // namespace

Integer alignment_of(const Affine &form, Integer most) {
    Integer bits = form.constant() | most | (form.overflowed() ? 1 : 0);
    for (const Affine::Term &term : form.terms()) {
        bits |= term.factor;
    }
    return lowest_bit(bits);
}

void Arithmetic::roll_back(const Mark &mark) {
    facts.roll_back(mark.constraints);
    quotients_.resize(mark.quotients);
}

std::optional<Integer> Arithmetic::constant_of(const Affine &form) const {
    const Interval range = facts.box_bounds(form);
    return range.single() ? std::optional(range.low) : std::nullopt;
}

Affine Arithmetic::quotient(const Affine &dividend, Integer divisor) {
    for (const Quotient &known : quotients_) {
        if (known.divisor == divisor && known.dividend == dividend) {
            return known.value;
        }
    }
    // The terms that the divisor divides stay what they are.
    const Affine whole = dividend.transform([&](const Affine::Term &term) {
        return term.factor % divisor == 0 ? term.factor / divisor : 0;
    }) - dividend.constant();
    const Affine rest = dividend - (divisor * whole);
    const Interval range = facts.bounds(rest);
    if (range.low <= -huge || range.high >= huge) {
        return symbol_in({});
    }
    const Affine part = symbol_in(
        {floor_div(range.low, divisor), floor_div(std::max(range.low, range.high), divisor)});
    if (!part.terms().empty()) {
        facts.assume_within(rest - (divisor * part), {0, divisor - 1});
    }
    return quotients_.emplace_back(Quotient{dividend, divisor, whole + part}).value;
}

Affine Arithmetic::wrap(const Affine &form, const Interval &range) {
    if ((never_wraps && form.factor_of(*never_wraps) != 0) || is_within(form, range)) {
        return form;
    }
    const Integer size = range.width() + 1;
    const Interval values = facts.bounds(form);
    if (values.width() > 4 * size) {
        // It wraps so often that only its lowest bits say anything.
        const Integer step = alignment_of(form, std::min<Integer>(size, source::widest_alignment));
        return step * symbol_in({floor_div(range.low, step), floor_div(range.high, step)});
    }
    return form - (size * quotient(form - range.low, size));
}

Affine Arithmetic::multiply(const Affine &left, const Affine &right, unsigned bits) {
    for (const auto &[factor, other] : {std::pair(&left, &right), std::pair(&right, &left)}) {
        if (factor->terms().empty()) {
            return factor->constant() * *other;
        }
    }
    for (const auto &[factor, other] : {std::pair(&left, &right), std::pair(&right, &left)}) {
        if (const auto value = constant_of(*factor)) {
            return *value * *other;
        }
    }
    const Interval a = facts.bounds(left);
    const Interval b = facts.bounds(right);
    bool overflowed =
        left.overflowed() || right.overflowed() || !signed_range(66).contains(hull(a, b));
    const auto [low, high] =
        std::minmax({product(a.low, b.low, overflowed), product(a.low, b.high, overflowed),
                     product(a.high, b.low, overflowed), product(a.high, b.high, overflowed)});
    // A range wider than the type tells the caller that it may overflow.
    return symbol_in(overflowed ? signed_range(bits + 2) : Interval{low, high});
}

/// The operands are in their range already. The quotient is rounded towards zero.
Affine Arithmetic::divide(const Affine &dividend, const Affine &divisor, bool remainder,
                          unsigned bits) {
    const Interval top = facts.bounds(dividend);
    const Interval bottom = facts.bounds(divisor);
    if (bottom.single() && bottom.low > 0 && (top.low >= 0 || top.high <= 0)) {
        const Affine result = top.low >= 0 ? quotient(dividend, bottom.low)
                                           : -1 * quotient(-1 * dividend, bottom.low);
        return remainder ? dividend - (bottom.low * result) : result;
    }
    if (bottom.low <= 0 || !signed_range(bits + 1).contains(hull(top, bottom))) {
        return unknown(bits);
    }
    const Interval towards_zero = hull(top, {0, 0});
    if (remainder) {
        return symbol_in({std::max(towards_zero.low, 1 - bottom.high),
                          std::min(towards_zero.high, bottom.high - 1)});
    }
    return symbol_in({towards_zero.low / bottom.low, towards_zero.high / bottom.low});
}

Affine Arithmetic::shift_right(const Affine &value, const Affine &count, unsigned bits) {
    if (const auto places = constant_of(count); places && *places >= 0 && *places < Integer{bits}) {
        return quotient(value, power_of_two(static_cast<unsigned>(*places)));
    }
    return symbol_in(hull(facts.bounds(value), {0, 0}));
}

Affine Arithmetic::bitwise_and(const Affine &left, const Affine &right, unsigned bits) {
    for (const auto &[mask, value] : {std::pair(&right, &left), std::pair(&left, &right)}) {
        const auto ones = constant_of(mask->reduced(bits));
        if (ones && *ones >= 0 && is_power_of_two(*ones + 1)) {
            return wrap(*value, {0, *ones});
        }
        if (ones && is_power_of_two(-*ones)) {
            return -*ones * quotient(*value, -*ones);
        }
    }
    const Affine first = as_unsigned(left, bits);
    const Affine second = as_unsigned(right, bits);
    const Integer step = std::max(alignment_of(first, source::widest_alignment),
                                  alignment_of(second, source::widest_alignment));
    Affine result =
        step * symbol_in({0, std::min(facts.bounds(first).high, facts.bounds(second).high) / step});
    facts.assume(first - result);
    facts.assume(second - result);
    return result;
}

Affine Arithmetic::bitwise_or(const Affine &left, const Affine &right, bool exclusive,
                              unsigned bits) {
    if (exclusive && right.reduced(bits) == Affine(-1)) {
        return -1 - left;
    }
    for (const auto &[high, low] : {std::pair(&left, &right), std::pair(&right, &left)}) {
        if (is_within(*low, {0, alignment_of(*high, power_of_two(bits)) - 1})) {
            return left + right; // they have no bit in common
        }
    }
    // The bits above those of the smaller operand stay as they are.
    Affine large = as_unsigned(left, bits);
    Affine small = as_unsigned(right, bits);
    if (facts.bounds(large).high < facts.bounds(small).high) {
        std::swap(large, small);
    }
    const Integer block = power_above(std::min(facts.bounds(small).high, power_of_two(bits)));
    const Affine upper_bits = block * quotient(large, block);
    return upper_bits + symbol_in({0, block - 1});
}

Affine Arithmetic::apply(Operation operation, const Affine &left, const Affine &right,
                         unsigned bits) {
    switch (operation) {
    case Operation::add:
        return left + right;
    case Operation::sub:
        return left - right;
    case Operation::mul:
        return multiply(left, right, bits);
    case Operation::shl:
        if (const Interval places = facts.bounds(right);
            Interval{0, bits - 1}.contains(places) && !places.empty()) {
            return multiply(left,
                            symbol_in({power_of_two(static_cast<unsigned>(places.low)),
                                       power_of_two(static_cast<unsigned>(places.high))}),
                            bits);
        }
        return symbol_in(signed_range(bits + 2));
    case Operation::udiv:
    case Operation::urem:
        return divide(as_unsigned(left, bits), as_unsigned(right, bits),
                      operation == Operation::urem, bits);
    case Operation::sdiv:
    case Operation::srem:
        return divide(as_signed(left, bits), as_signed(right, bits), operation == Operation::srem,
                      bits);
    case Operation::lshr:
        return shift_right(as_unsigned(left, bits), right, bits);
    case Operation::ashr:
        return shift_right(as_signed(left, bits), right, bits);
    case Operation::bit_and:
        return bitwise_and(left, right, bits);
    case Operation::bit_or:
    case Operation::bit_xor:
        return bitwise_or(left, right, operation == Operation::bit_xor, bits);
    default:
        return unknown(bits);
    }
}

} // namespace het::core::analysis
