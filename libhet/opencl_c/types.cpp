// SPDX-License-Identifier: MIT
#include "opencl_c/types.hpp"

#include "opencl_c/unit.hpp"

#include <algorithm>

namespace het::core::opencl_c {
namespace {

/// Indexed by Type.
constexpr std::array<std::string_view, types.size()> scalar_names{
    "", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"};

constexpr std::string_view keyword_types = "signed unsigned char short int long float double";

/// What words such as `unsigned long int` make together.
Type combine(const Tokens &words) {
    const auto count = [&](std::string_view word) {
        return std::ranges::count(words, word, &Token::text);
    };
    if (count("long") + count("double") > 1) {
        return HET_OPAQUE;
    }
    std::string name = count("unsigned") > 0 ? "u" : "";
    const auto base = std::ranges::find_if(
        words, [](const Token &word) { return !word.is_one_of("signed unsigned int"); });
    name += base == words.end() ? "int" : base->text;
    return builtin_type(name).value_or(TypeName{}).scalar;
}

bool names_object(const Token &word) {
    return word.is_one_of("sampler_t pipe queue_t clk_event_t event_t") ||
           ((word.text.starts_with("image1d") || word.text.starts_with("image2d") ||
             word.text.starts_with("image3d")) &&
            word.text.ends_with("_t"));
}

void qualify(TypeName &type, const Token &qualifier) {
    if (type.indirections > 0) {
        return; // it qualifies a typedef's pointer, not what that points to
    }
    if (qualifier.is_one_of("global __global")) {
        type.space = Space::global;
    } else if (qualifier.is_one_of("constant __constant")) {
        type.space = Space::constant;
    } else if (qualifier.is_one_of("local __local")) {
        type.space = Space::local;
    }
    type.is_const = type.is_const || qualifier.is("const");
}

/// Returns the index of the attribute's last token.
std::size_t read_attribute(TokenSpan tokens, std::size_t at, TypeName &type) {
    const auto last = closing(tokens, at + 1);
    if (std::ranges::any_of(tokens.subspan(at, last - at), [](const Token &token) {
            return token.is_one_of("ext_vector_type __ext_vector_type__ vector_size "
                                   "__vector_size__ mode __mode__");
        })) {
        type.scalar = HET_OPAQUE;
    }
    return last;
}

/// Returns the index of the last token of `struct Tag {...}` and the like.
std::size_t skip_tagged_type(TokenSpan tokens, std::size_t at) {
    while (at + 1 < tokens.size() && is_attribute(tokens, at + 1)) {
        at = closing(tokens, at + 2);
    }
    if (at + 1 < tokens.size() && tokens[at + 1].is_word()) {
        ++at;
    }
    return at + 1 < tokens.size() && tokens[at + 1].is("{") ? closing(tokens, at + 1) : at;
}

Declarator read_declarator(TokenSpan tokens, std::size_t start, const TypeName &base) {
    Declarator result{base};
    for (auto i = start; i < tokens.size(); ++i) {
        if (is_attribute(tokens, i)) {
            i = read_attribute(tokens, i, result.type);
        } else if (tokens[i].is_one_of("* [")) {
            ++result.type.indirections;
            i = tokens[i].opens() ? closing(tokens, i) : i;
        } else if (tokens[i].is_word() && !is_qualifier(tokens[i])) {
            if (result.name_at) {
                result.type.scalar = HET_OPAQUE;
            }
            result.name_at = i;
        }
    }
    return result;
}

} // namespace

std::optional<TypeName> builtin_type(std::string_view word) {
    const auto digits = std::min(word.find_first_of("0123456789"), word.size());
    const auto *name =
        std::find(scalar_names.begin() + 1, scalar_names.end(), word.substr(0, digits));
    for (const unsigned lanes : {1, 2, 3, 4, 8, 16}) {
        if (name != scalar_names.end() &&
            word.substr(digits) == (lanes == 1 ? "" : std::to_string(lanes))) {
            return TypeName{static_cast<Type>(name - scalar_names.begin()), lanes};
        }
    }
    return std::nullopt;
}

std::string_view scalar_name(Type type) { return scalar_names.at(type); }

bool is_qualifier(const Token &token) {
    return token.is_one_of("const volatile restrict __restrict __restrict__ global __global local "
                           "__local constant __constant private __private read_only __read_only "
                           "write_only __write_only read_write __read_write");
}

std::optional<TypeName> Typedefs::find(const std::string &word) const {
    const auto found = names_.find(word);
    return found != names_.end() ? found->second : builtin_type(word);
}

std::size_t Typedefs::read_specifiers(TokenSpan tokens, TypeName &type) const {
    Tokens keywords;
    std::vector<std::size_t> modifiers;
    bool named = false;
    std::size_t i = 0;
    for (; i < tokens.size() && tokens[i].is_word(); ++i) {
        const Token &word = tokens[i];
        if (is_attribute(tokens, i) || is_qualifier(word) || word.is("typedef")) {
            modifiers.push_back(i);
            i = is_attribute(tokens, i) ? closing(tokens, i + 1) : i;
        } else if (word.is_one_of(keyword_types)) {
            keywords.push_back(word);
            type.scalar = combine(keywords);
        } else if (named || !keywords.empty()) {
            break;
        } else if (names_object(word)) {
            type.object = word.text;
            named = true;
        } else {
            type = find(word.text).value_or(TypeName{});
            type.is_record = type.is_record || word.is_one_of("struct union");
            i = word.is_one_of("struct union enum") ? skip_tagged_type(tokens, i) : i;
            named = true;
        }
    }
    for (const auto at : modifiers) {
        if (is_attribute(tokens, at)) {
            read_attribute(tokens, at, type);
        } else {
            qualify(type, tokens[at]);
        }
    }
    return i;
}

Declarator Typedefs::read(TokenSpan declaration) const {
    TypeName base;
    const auto start = read_specifiers(declaration, base);
    return read_declarator(declaration, start, base);
}

void Typedefs::learn(TokenSpan declaration) {
    const auto keyword = find_outside_brackets(declaration, 0, "typedef");
    if (keyword == declaration.size()) {
        return;
    }
    TypeName base;
    const auto start = read_specifiers(declaration, base);
    for (const TokenSpan part : split_at_commas(declaration.subspan(start))) {
        if (const Declarator declarator = read_declarator(part, 0, base); declarator.name_at) {
            names_.insert_or_assign(part[*declarator.name_at].text, declarator.type);
        }
    }
}

} // namespace het::core::opencl_c
