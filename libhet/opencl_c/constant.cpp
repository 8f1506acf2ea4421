// SPDX-License-Identifier: MIT
#include "opencl_c/constant.hpp"

#include <array>
#include <charconv>
#include <compare>

namespace het::core::opencl_c {
namespace {

struct Value {
    std::uint64_t bits = 0;
    bool is_unsigned = false;

    [[nodiscard]] std::int64_t as_signed() const { return static_cast<std::int64_t>(bits); }
};

Value truth(bool value) { return {value ? 1U : 0U}; }

/// From the loosest to the tightest.
constexpr std::array<std::string_view, 10> binary_operators{
    "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

Value compare(const Token &op, Value a, Value b) {
    const auto order =
        a.is_unsigned || b.is_unsigned ? a.bits <=> b.bits : a.as_signed() <=> b.as_signed();
    if (std::is_eq(order)) {
        return truth(op.is_one_of("== <= >="));
    }
    return truth(op.is_one_of(std::is_lt(order) ? "!= < <=" : "!= > >="));
}

Value shift(const Token &op, Value a, std::uint64_t count) {
    if (op.is("<<")) {
        return {a.bits << count, a.is_unsigned};
    }
    return {a.is_unsigned ? a.bits >> count : static_cast<std::uint64_t>(a.as_signed() >> count),
            a.is_unsigned};
}

/// `b` isn't zero if it divides.
std::uint64_t arithmetic(char op, Value a, Value b) {
    const bool is_unsigned = a.is_unsigned || b.is_unsigned;
    switch (op) {
    case '|':
        return a.bits | b.bits;
    case '^':
        return a.bits ^ b.bits;
    case '&':
        return a.bits & b.bits;
    case '+':
        return a.bits + b.bits;
    case '-':
        return a.bits - b.bits;
    case '*':
        return a.bits * b.bits;
    case '%':
        return a.bits - (arithmetic('/', a, b) * b.bits);
    default:
        if (is_unsigned) {
            return a.bits / b.bits;
        }
        return b.as_signed() == -1 ? -a.bits
                                   : static_cast<std::uint64_t>(a.as_signed() / b.as_signed());
    }
}

/// `live` is false in an operand that is skipped, where division by zero is no error.
class Evaluator {
public:
    Evaluator(TokenSpan tokens, const Token &where) : rest_(tokens), where_(&where) {}

    std::int64_t run() {
        const Value value = conditional(true, 0);
        if (!rest_.empty()) {
            reject(rest_.front());
        }
        return value.as_signed();
    }

private:
    [[noreturn]] void reject(const Token &token) const {
        fail_at(*where_, "'{}' has no place in a constant integer expression", token.text);
    }

    const Token &take() {
        if (rest_.empty()) {
            fail_at(*where_, "the constant expression is incomplete");
        }
        const Token &token = rest_.front();
        rest_ = rest_.subspan(1);
        return token;
    }

    void expect(std::string_view text) {
        if (const Token &token = take(); !token.is(text)) {
            reject(token);
        }
    }

    Value conditional(bool live, std::size_t depth) {
        const Value condition = binary(0, live, depth);
        if (rest_.empty() || !rest_.front().is("?")) {
            return condition;
        }
        take();
        const Value yes = conditional(live && condition.bits != 0, depth + 1);
        expect(":");
        const Value no = conditional(live && condition.bits == 0, depth + 1);
        return {condition.bits != 0 ? yes.bits : no.bits, yes.is_unsigned || no.is_unsigned};
    }

    Value binary(std::size_t level, bool live, std::size_t depth) {
        if (level == binary_operators.size()) {
            return unary(live, depth);
        }
        Value left = binary(level + 1, live, depth);
        while (!rest_.empty() && rest_.front().is_one_of(binary_operators.at(level))) {
            const Token &op = take();
            const bool decided = op.is(left.bits != 0 ? "||" : "&&");
            const Value right = binary(level + 1, live && !decided, depth);
            left = decided ? truth(left.bits != 0) : apply(op, left, right, live);
        }
        return left;
    }

    [[nodiscard]] Value apply(const Token &op, Value a, Value b, bool live) const {
        if (op.is_one_of("|| &&")) {
            return truth(b.bits != 0);
        }
        if (op.is_one_of("== != < > <= >=")) {
            return compare(op, a, b);
        }
        if (op.is_one_of("<< >>")) {
            return shift(op, a, b.bits % 64);
        }
        if (op.is_one_of("/ %") && b.bits == 0) {
            if (live) {
                fail_at(*where_, "division by zero in a constant expression");
            }
            b.bits = 1;
        }
        return {arithmetic(op.text.front(), a, b), a.is_unsigned || b.is_unsigned};
    }

    Value unary(bool live, std::size_t depth) {
        if (depth > max_nesting) {
            fail_at(*where_, "the expression is nested more than {} deep", max_nesting);
        }
        const Token &token = take();
        if (token.is("(")) {
            const Value value = conditional(live, depth + 1);
            expect(")");
            return value;
        }
        if (!token.is_one_of("+ - ~ !")) {
            return literal(token);
        }
        Value value = unary(live, depth + 1);
        if (token.is("-")) {
            value.bits = -value.bits;
        } else if (token.is("~")) {
            value.bits = ~value.bits;
        }
        return token.is("!") ? truth(value.bits == 0) : value;
    }

    [[nodiscard]] Value literal(const Token &token) const {
        std::string_view digits = token.text;
        if (token.kind == Token::Kind::character && digits.size() == 3) {
            return {static_cast<unsigned char>(digits[1])};
        }
        int base = digits.starts_with('0') ? 8 : 10;
        if (digits.starts_with("0x") || digits.starts_with("0X")) {
            base = 16;
            digits.remove_prefix(2);
        }
        Value value;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value.bits, base);
        const std::string_view suffix(end, digits.end());
        if (error != std::errc{} || suffix.find_first_not_of("uUlL") != std::string_view::npos) {
            reject(token);
        }
        value.is_unsigned =
            suffix.find_first_of("uU") != std::string_view::npos || value.as_signed() < 0;
        return value;
    }

    TokenSpan rest_;
    const Token *where_;
};

} // namespace

std::int64_t evaluate_constant(TokenSpan expression, const Token &where) {
    return Evaluator(expression, where).run();
}

} // namespace het::core::opencl_c
