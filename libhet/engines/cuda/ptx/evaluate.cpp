// SPDX-License-Identifier: MIT
#include "engines/cuda/ptx/evaluate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace het::core::cuda::ptx {
namespace {

/// Holds any operand, signed or not.
using Wide = __int128_t;

Wide read(std::uint64_t bits, const Number &type) {
    const unsigned spare = 64 - std::min<unsigned>(type.bits, 64);
    bits <<= spare;
    return type.is_signed ? Wide{static_cast<std::int64_t>(bits) >> spare} : Wide{bits >> spare};
}

double read_float(std::uint64_t bits, const Number &type) {
    return type.bits == 64 ? std::bit_cast<double>(bits)
                           : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

template <class T> bool holds(const Relation &relation, T a, T b) {
    return (relation.less && a < b) || (relation.equal && a == b) || (relation.greater && a > b);
}

std::optional<Wide> compute(const Instruction &instruction,
                            const std::array<std::uint64_t, 3> &bits) {
    const Number &type = instruction.source_type;
    const Wide a = read(bits[0], type);
    const Wide b = read(bits[1], type);
    const auto shift = std::min<std::uint32_t>(bits[1], type.bits);
    const auto unsigned_a = static_cast<__uint128_t>(a);
    switch (instruction.op) {
    case Op::copy:
    case Op::convert:
        return a;
    case Op::add:
        return a + b;
    case Op::subtract:
        return a - b;
    case Op::multiply:
        return ((unsigned_a * b) >> (instruction.product == Product::high ? type.bits : 0)) +
               bits[2];
    case Op::divide:
        return b != 0 ? std::optional(a / b) : std::nullopt;
    case Op::remainder:
        return b != 0 ? std::optional(a % b) : std::nullopt;
    case Op::negate:
        return -a;
    case Op::absolute:
        return a < 0 ? -a : a;
    case Op::minimum:
        return std::min(a, b);
    case Op::maximum:
        return std::max(a, b);
    case Op::bit_and:
        return a & b;
    case Op::bit_or:
        return a | b;
    case Op::bit_xor:
        return a ^ b;
    case Op::bit_not:
        return ~a;
    case Op::shift_left:
        return unsigned_a << shift;
    case Op::shift_right:
        return a >> shift;
    case Op::bit_field: {
        const auto length = static_cast<std::uint8_t>(bits[2]);
        return length == 0 ? 0 : read(a >> shift, {length, type.is_signed});
    }
    case Op::compare:
        return static_cast<Wide>(
            type.is_float
                ? holds(instruction.relation, read_float(bits[0], type), read_float(bits[1], type))
                : holds(instruction.relation, a, b));
    default:
        return std::nullopt;
    }
}

/// The maths library tests for infinities and huge arguments, which ordinary data never are.
std::optional<bool> for_ordinary_data(const Instruction &comparison, std::span<const Value> slots) {
    constexpr double huge = 1e5;
    const Value &limit = slots[comparison.sources.back()];
    if (!comparison.type.is_float || comparison.ends_loop || !limit.known || limit.varying) {
        return std::nullopt;
    }
    const double bound = read_float(limit.bits, comparison.type);
    return std::abs(bound) >= huge ? std::optional(holds(comparison.relation, 0.0, bound))
                                   : std::nullopt;
}

/// The type by which a result is extended to 64 bits.
Number stored_as(const Instruction &instruction) {
    if (instruction.op == Op::convert) {
        return instruction.type; // its register may be wider than the type
    }
    if (instruction.op == Op::compare) {
        return {1, true};
    }
    const bool wide = instruction.product == Product::wide;
    return {static_cast<std::uint8_t>(instruction.type.bits * (wide ? 2 : 1)), true};
}

Value select(const Instruction &instruction, std::span<const Value> slots) {
    const Value &choice = slots[instruction.sources[2]];
    const Value &first = slots[instruction.sources[0]];
    const Value &second = slots[instruction.sources[1]];
    Value result = either(first, second);
    if (choice.known) {
        result = (choice.bits & 1U) != 0 ? first : second;
    }
    result.varying |= choice.varying;
    return result;
}

} // namespace

Value evaluate(const Instruction &instruction, std::span<const Value> slots) {
    if (instruction.op == Op::select && instruction.sources.size() == 3) {
        return select(instruction, slots);
    }
    Value result{.known = instruction.op != Op::unknown && instruction.op <= Op::compare,
                 .on_chip = instruction.space == Space::on_chip};
    std::array<std::uint64_t, 3> bits{};
    for (std::size_t index = 0; index < instruction.sources.size(); ++index) {
        const Value &source = slots[instruction.sources[index]];
        result.known &= source.known;
        result.varying |= source.varying;
        result.on_chip |= source.on_chip;
        bits[std::min(index, bits.size() - 1)] = source.bits;
    }
    if (instruction.op > Op::compare) {
        return {.varying = true};
    }
    if (!result.known && instruction.op == Op::compare) {
        if (const auto outcome = for_ordinary_data(instruction, slots)) {
            return {.bits = *outcome ? ~0ULL : 0, .known = true};
        }
    }
    const auto computed = result.known ? compute(instruction, bits) : std::nullopt;
    result.known = computed.has_value();
    result.bits =
        computed ? static_cast<std::uint64_t>(read(*computed, stored_as(instruction))) : 0;
    return result;
}

std::optional<double> gap_of(const Instruction &comparison, std::span<const Value> slots) {
    const Value &a = slots[comparison.sources.front()];
    const Value &b = slots[comparison.sources.back()];
    if (comparison.type.is_float || !a.known || !b.known) {
        return std::nullopt;
    }
    // In a test for equality the sign is arbitrary, and a counter may well run up to zero.
    const bool ordered = comparison.relation.less != comparison.relation.greater;
    return static_cast<double>(ordered
                                   ? read(a.bits, comparison.type) - read(b.bits, comparison.type)
                                   : read(a.bits - b.bits, {comparison.type.bits, true}));
}

Value either(const Value &a, const Value &b) {
    const bool both = a.known && b.known;
    return {.bits = a.bits,
            .known = both && a.bits == b.bits,
            .varying = a.varying || b.varying || (both && a.bits != b.bits),
            .on_chip = a.on_chip || b.on_chip};
}

} // namespace het::core::cuda::ptx
