// SPDX-License-Identifier: MIT
// OpenCL C as a list of tokens, and back.
#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace het::core::opencl_c {

/// How deeply brackets, macro calls and conditionals may nest.
inline constexpr std::size_t max_nesting = 256;

struct Token {
    enum class Kind : std::uint8_t { word, number, character, string, mark, pragma, macro_end };

    std::string text; ///< of a pragma: what follows `#pragma`
    unsigned line = 0;
    Kind kind = Kind::mark;
    bool spaced = true;       ///< follows white space
    bool starts_line = false; ///< so that it may be a directive's `#`
    bool expanded = false;    ///< a macro's name met in its own expansion, which stays as it is

    [[nodiscard]] bool is(std::string_view what) const {
        return text == what && kind != Kind::pragma;
    }
    /// `words` is a list with one space between its items.
    [[nodiscard]] bool is_one_of(std::string_view words) const;
    [[nodiscard]] bool is_word() const { return kind == Kind::word; }
    [[nodiscard]] bool opens() const { return is("(") || is("[") || is("{"); }
    [[nodiscard]] bool closes() const { return is(")") || is("]") || is("}"); }
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

/// Throws ENOEXEC with the token's line.
template <class... Args>
[[noreturn]] void fail_at(const Token &token, fmt::format_string<Args...> format, Args &&...args) {
    throw Error(ENOEXEC, "line {}: {}", token.line,
                fmt::format(format, std::forward<Args>(args)...));
}

/// Joins continued lines and drops comments. Lines count from 1.
Tokens tokenize(std::string_view source);

/// Adds generated code, which compilers will attribute to `line`.
void append(Tokens &tokens, std::string_view code, unsigned line);
void append(Tokens &tokens, TokenSpan more);

/// The index of the bracket that closes the one at `open`. Throws if there is none.
std::size_t closing(TokenSpan tokens, std::size_t open);

/// The index of the first of `words` from `start` on that is outside all brackets, or else of the
/// bracket that closes those around `start`, or else the size.
std::size_t find_outside_brackets(TokenSpan tokens, std::size_t start, std::string_view words);

/// The parts between the commas that are outside all brackets. None if there are no tokens.
std::vector<TokenSpan> split_at_commas(TokenSpan tokens);

/// The tokens on one line, spaced as they were written.
std::string spelling(TokenSpan tokens);

std::string string_literal(std::string_view text);

/// Source text with each token on the line that it names, unless an earlier token is past that. It
/// has no directives, since not every compiler's log follows `#line`.
std::string print(TokenSpan tokens);

} // namespace het::core::opencl_c
