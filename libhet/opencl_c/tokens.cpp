// SPDX-License-Identifier: MIT
#include "opencl_c/tokens.hpp"

#include <algorithm>
#include <array>

namespace het::core::opencl_c {
namespace {

using Kind = Token::Kind;

bool listed(std::string_view word, std::string_view words) {
    for (auto at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
        const auto end = at + word.size();
        if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
            return true;
        }
    }
    return false;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

class Lexer {
public:
    explicit Lexer(std::string_view source) {
        if (source.starts_with("\xEF\xBB\xBF")) {
            source.remove_prefix(3);
        }
        for (std::size_t i = 0; i < source.size(); ++i) {
            if (source.substr(i).starts_with("\r\n")) {
                continue;
            }
            if (source[i] != '\n' && source[i] != '\r') {
                text_ += source[i];
                continue;
            }
            const auto floor = line_starts_.empty() ? 0 : line_starts_.back();
            const auto last = std::string_view(text_).substr(floor).find_last_not_of(" \t");
            if (last != std::string_view::npos && text_[floor + last] == '\\') {
                text_.resize(floor + last);
            } else {
                text_ += '\n';
            }
            line_starts_.push_back(text_.size());
        }
    }

    Tokens run() {
        Tokens tokens;
        for (Token token = skip_blanks(true); at_ < text_.size(); token = skip_blanks(false)) {
            const auto start = at_;
            token.kind = scan();
            token.text = text_.substr(start, at_ - start);
            for (const auto &[digraph, plain] : digraphs) {
                if (token.is(digraph)) {
                    token.text = plain;
                }
            }
            tokens.push_back(std::move(token));
        }
        return tokens;
    }

private:
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> digraphs{
        {{"<:", "["}, {":>", "]"}, {"<%", "{"}, {"%>", "}"}, {"%:", "#"}}};

    [[nodiscard]] char peek(std::size_t ahead = 0) const {
        return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\n';
    }

    [[nodiscard]] unsigned line() const {
        return 1 + static_cast<unsigned>(std::ranges::upper_bound(line_starts_, at_) -
                                         line_starts_.begin());
    }

    /// Returns the next token as far as the blanks before it tell.
    Token skip_blanks(bool starts_line) {
        const auto start = at_;
        while (at_ < text_.size()) {
            if (peek() == '/' && peek(1) == '/') {
                at_ = std::min(text_.find('\n', at_), text_.size());
            } else if (peek() == '/' && peek(1) == '*') {
                const auto end = text_.find("*/", at_ + 2);
                if (end == std::string::npos) {
                    fail_at({.line = line()}, "this comment never ends");
                }
                at_ = end + 2;
            } else if (std::string_view(" \t\n\v\f").find(peek()) != std::string_view::npos) {
                starts_line = starts_line || peek() == '\n';
                ++at_;
            } else {
                break;
            }
        }
        return {.line = line(), .spaced = at_ > start || starts_line, .starts_line = starts_line};
    }

    Kind scan() {
        if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
            while (is_word_character(peek()) || peek() == '.') {
                const bool exponent = std::string_view("eEpP").find(peek()) != std::string::npos;
                at_ += exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1;
            }
            return Kind::number;
        }
        if (is_word_character(peek())) {
            while (is_word_character(peek())) {
                ++at_;
            }
            return Kind::word;
        }
        if (peek() == '"' || peek() == '\'') {
            return scan_quoted();
        }
        const auto rest = std::string_view(text_).substr(at_);
        if (listed(rest.substr(0, 3), "<<= >>= ...")) {
            at_ += 3;
        } else if (listed(rest.substr(0, 2), "-> ++ -- << >> <= >= == != && || += -= *= /= %= &= "
                                             "^= |= ## <: :> <% %> %:")) {
            at_ += 2;
        } else {
            ++at_;
        }
        return Kind::mark;
    }

    /// A quote that isn't closed takes the rest of its line. It is an error only if it is compiled.
    Kind scan_quoted() {
        const char quote = text_[at_++];
        while (peek() != '\n' && peek() != quote) {
            at_ += peek() == '\\' && peek(1) != '\n' ? 2 : 1;
        }
        if (peek() != quote) {
            return Kind::mark;
        }
        ++at_;
        return quote == '"' ? Kind::string : Kind::character;
    }

    std::string text_;
    std::vector<std::size_t> line_starts_; ///< in `text_`, of the source's lines from the second on
    std::size_t at_ = 0;
};

/// Whether the two stay two tokens with nothing between them.
bool may_touch(const Token &left, const Token &right) {
    constexpr std::string_view separators = "( ) [ ] , ;";
    return left.is_one_of(separators) || right.is_one_of(separators) ||
           (left.is_word() && right.is_one_of(". -> ++ --")) ||
           (left.kind == Kind::mark && right.is_word());
}

} // namespace

bool Token::is_one_of(std::string_view words) const {
    return kind != Kind::pragma && listed(text, words);
}

Tokens tokenize(std::string_view source) { return Lexer(source).run(); }

void append(Tokens &tokens, std::string_view code, unsigned line) {
    for (Token &token : tokenize(code)) {
        token.line = line;
        tokens.push_back(std::move(token));
    }
}

void append(Tokens &tokens, TokenSpan more) {
    tokens.insert(tokens.end(), more.begin(), more.end());
}

std::size_t closing(TokenSpan tokens, std::size_t open) {
    std::vector<const Token *> unclosed;
    for (auto i = open; i < tokens.size(); ++i) {
        const Token &token = tokens[i];
        if (token.opens()) {
            if (unclosed.size() == max_nesting) {
                fail_at(token, "brackets are nested more than {} deep", max_nesting);
            }
            unclosed.push_back(&token);
        } else if (token.closes()) {
            const Token &partner = *unclosed.back();
            if (!listed(partner.text + token.text, "() [] {}")) {
                fail_at(token, "'{}' doesn't match the '{}' on line {}", token.text, partner.text,
                        partner.line);
            }
            unclosed.pop_back();
            if (unclosed.empty()) {
                return i;
            }
        }
    }
    fail_at(*unclosed.back(), "'{}' is never closed", unclosed.back()->text);
}

std::size_t find_outside_brackets(TokenSpan tokens, std::size_t start, std::string_view words) {
    for (auto i = start; i < tokens.size(); ++i) {
        if (tokens[i].is_one_of(words) || tokens[i].closes()) {
            return i;
        }
        if (tokens[i].opens()) {
            i = closing(tokens, i);
        }
    }
    return tokens.size();
}

std::vector<TokenSpan> split_at_commas(TokenSpan tokens) {
    std::vector<TokenSpan> parts;
    for (std::size_t start = 0; !tokens.empty() && start <= tokens.size();) {
        const auto end = find_outside_brackets(tokens, start, ",");
        parts.push_back(tokens.subspan(start, end - start));
        start = end + 1;
    }
    return parts;
}

std::string spelling(TokenSpan tokens) {
    std::string text;
    for (const Token &token : tokens) {
        text += token.spaced && !text.empty() ? " " : "";
        text += token.text;
    }
    return text;
}

std::string string_literal(std::string_view text) {
    std::string result = "\"";
    for (const char c : text) {
        result += c == '"' || c == '\\' ? "\\" : "";
        result += c;
    }
    return result + '"';
}

std::string print(TokenSpan tokens) {
    std::string text;
    unsigned line = 1;
    const Token *previous = nullptr;
    for (const Token &token : tokens) {
        if (token.line > line) {
            text.append(token.line - line, '\n');
            line = token.line;
        } else if (previous != nullptr && (token.spaced || !may_touch(*previous, token))) {
            text += ' ';
        }
        text +=
            token.kind == Kind::pragma ? "_Pragma(" + string_literal(token.text) + ")" : token.text;
        previous = &token;
    }
    return text + '\n';
}

} // namespace het::core::opencl_c
