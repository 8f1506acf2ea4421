// SPDX-License-Identifier: MIT
#include "opencl_c/unit.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace het::core::opencl_c {
namespace {

/// Whether the bracket at `open` starts a function's parameters, unlike that of `int (*p)[4]`.
bool opens_parameters(TokenSpan tokens, std::size_t open) {
    return open > 1 && tokens[open].is("(") && tokens[open - 1].is_word() &&
           !tokens[open + 1].is("*") && !is_attribute(tokens, open - 1) &&
           !tokens[open - 1].is_one_of("typeof __typeof __typeof__");
}

Declaration read_declaration(TokenSpan tokens) {
    Declaration declaration;
    bool may_be_function = true;
    std::size_t i = 0;
    for (; i < tokens.size() && !tokens[i].is(";") && tokens[0].kind != Token::Kind::pragma; ++i) {
        if (tokens[i].closes()) {
            fail_at(tokens[i], "'{}' closes nothing", tokens[i].text);
        }
        may_be_function = may_be_function && !tokens[i].is_one_of("= typedef");
        if (!tokens[i].opens()) {
            continue;
        }
        const auto open = std::exchange(i, closing(tokens, i));
        if (may_be_function && !declaration.name_at && opens_parameters(tokens, open)) {
            declaration.name_at = open - 1;
        } else if (declaration.name_at && tokens[open].is("{")) {
            declaration.body_at = open;
            break;
        }
    }
    append(declaration.tokens, tokens.first(std::min(i + 1, tokens.size())));
    return declaration;
}

} // namespace

bool is_attribute(TokenSpan tokens, std::size_t at) {
    return tokens[at].is_one_of("__attribute__ __attribute") && at + 1 < tokens.size() &&
           tokens[at + 1].is("(");
}

bool Declaration::defines_kernel() const {
    return body_at && std::ranges::any_of(TokenSpan(tokens).first(*body_at), [](const Token &t) {
               return t.is_one_of("kernel __kernel");
           });
}

Unit split_declarations(TokenSpan tokens) {
    Unit unit;
    while (!tokens.empty()) {
        unit.push_back(read_declaration(tokens));
        tokens = tokens.subspan(unit.back().tokens.size());
    }
    return unit;
}

void keep_reachable(Unit &unit, std::string_view root) {
    std::multimap<std::string_view, const Declaration *> unvisited;
    for (const Declaration &declaration : unit) {
        if (declaration.name_at) {
            unvisited.emplace(declaration.name(), &declaration);
        }
    }
    std::set<std::string, std::less<>> reached;
    for (std::vector<std::string_view> names{root}; !names.empty();) {
        const auto name = names.back();
        names.pop_back();
        while (const auto function = unvisited.extract(name)) {
            reached.emplace(name);
            for (const Token &token : function.mapped()->tokens) {
                if (unvisited.contains(token.text)) {
                    names.emplace_back(token.text);
                }
            }
        }
    }
    std::erase_if(unit, [&](const Declaration &declaration) {
        return declaration.name_at && !reached.contains(declaration.name());
    });
}

} // namespace het::core::opencl_c
