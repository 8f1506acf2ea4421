// SPDX-License-Identifier: MIT
#include "opencl_c/macros.hpp"

#include <algorithm>

namespace het::core::opencl_c {
namespace {

Token pop(Tokens &stack) {
    Token token = std::move(stack.back());
    stack.pop_back();
    return token;
}

void paste(Token &left, const Token &right, const Token &name) {
    const Tokens joined = tokenize(left.text + right.text);
    if (joined.size() != 1) {
        fail_at(name, "macro '{}' pastes '{}' and '{}', which don't make one token", name.text,
                left.text, right.text);
    }
    left = {.text = joined.front().text, .kind = joined.front().kind, .spaced = left.spaced};
}

/// Carries out `##` between `left`, which isn't empty, and `right`. Returns whether its result is
/// anything: GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma before an empty list.
bool join(Tokens &left, TokenSpan right, bool variadic, const Token &name) {
    const bool comma = variadic && left.back().is(",");
    if (comma && right.empty()) {
        left.pop_back();
        return false;
    }
    if (!comma && !right.empty()) {
        paste(left.back(), right.front(), name);
        right = right.subspan(1);
    }
    append(left, right);
    return true;
}

bool awaits_defined_operand(const Tokens &done) {
    const auto size = done.size();
    return (size >= 1 && done[size - 1].is("defined")) ||
           (size >= 2 && done[size - 2].is("defined") && done[size - 1].is("("));
}

} // namespace

const Tokens *Macros::Macro::argument_at(std::size_t index,
                                         const std::vector<Tokens> &arguments) const {
    const auto found = index < body.size() ? params.find(body[index].text) : params.end();
    return found == params.end() ? nullptr : &arguments[found->second];
}

void Macros::define(TokenSpan definition) {
    const Token &name = definition.front();
    Macro macro;
    macro.takes_arguments = definition.size() > 1 && definition[1].is("(") && !definition[1].spaced;
    const auto last = macro.takes_arguments ? closing(definition, 1) : 0;
    if (macro.takes_arguments) {
        for (const TokenSpan param : split_at_commas(definition.subspan(2, last - 2))) {
            const bool dots = !param.empty() && param.back().is("...");
            const bool named = !param.empty() && param.front().is_word();
            if (macro.variadic || param.empty() ||
                param.size() != (dots ? 1U : 0U) + (named ? 1U : 0U) ||
                !macro.params.emplace(named ? param[0].text : "__VA_ARGS__", macro.params.size())
                     .second) {
                fail_at(name, "the parameters of macro '{}' can't be read", name.text);
            }
            macro.variadic = dots;
        }
    }
    append(macro.body, definition.subspan(last + 1));
    if (!macro.body.empty() && (macro.body.front().is("##") || macro.body.back().is("##"))) {
        fail_at(name, "macro '{}' starts or ends with '##'", name.text);
    }
    macros_.insert_or_assign(name.text, std::move(macro));
}

Tokens Macros::expand(TokenSpan text, bool condition, std::size_t depth) {
    Tokens pending(text.rbegin(), text.rend());
    Tokens done;
    for (leave_finished_macros(pending); !pending.empty(); leave_finished_macros(pending)) {
        Token token = pop(pending);
        const auto found = token.is_word() ? macros_.find(token.text) : macros_.end();
        if (found == macros_.end() || token.expanded || found->second.expanding ||
            (condition && awaits_defined_operand(done))) {
            token.expanded = found != macros_.end();
            done.push_back(std::move(token));
            continue;
        }
        Macro &macro = found->second;
        std::vector<Tokens> arguments;
        if (macro.takes_arguments) {
            leave_finished_macros(pending);
            if (pending.empty() || !pending.back().is("(")) {
                done.push_back(std::move(token));
                continue;
            }
            arguments = take_arguments(token, macro, pending);
        }
        const Tokens result = substitute(token, macro, arguments, depth);
        macro.expanding = true;
        token.kind = Token::Kind::macro_end;
        pending.push_back(std::move(token));
        pending.insert(pending.end(), result.rbegin(), result.rend());
    }
    return done;
}

void Macros::leave_finished_macros(Tokens &pending) {
    while (!pending.empty() && pending.back().kind == Token::Kind::macro_end) {
        macros_.at(pop(pending).text).expanding = false;
    }
}

std::vector<Tokens> Macros::take_arguments(const Token &name, const Macro &macro, Tokens &pending) {
    std::vector<Tokens> arguments(1);
    pending.pop_back();
    for (std::size_t depth = 0;;) {
        leave_finished_macros(pending);
        if (pending.empty()) {
            fail_at(name, "the call of macro '{}' is never closed", name.text);
        }
        Token token = pop(pending);
        spend({&token, 1}, name);
        if (depth == 0 && token.is(")")) {
            break;
        }
        if (depth == 0 && token.is(",") &&
            (!macro.variadic || arguments.size() < macro.params.size())) {
            arguments.emplace_back();
            continue;
        }
        depth += token.is("(") ? 1 : 0;
        depth -= token.is(")") ? 1 : 0;
        const auto found = macros_.find(token.text);
        token.expanded = token.expanded || (found != macros_.end() && found->second.expanding);
        arguments.back().push_back(std::move(token));
    }
    if (macro.params.empty() && arguments.size() == 1 && arguments.front().empty()) {
        arguments.clear();
    } else if (macro.variadic && arguments.size() + 1 == macro.params.size()) {
        arguments.emplace_back();
    }
    if (arguments.size() != macro.params.size()) {
        fail_at(name, "macro '{}' takes {} arguments, not {}", name.text, macro.params.size(),
                arguments.size());
    }
    return arguments;
}

Tokens Macros::substitute(const Token &name, const Macro &macro,
                          const std::vector<Tokens> &arguments, std::size_t depth) {
    if (depth == max_nesting) {
        fail_at(name, "macro calls are nested more than {} deep", max_nesting);
    }
    const Tokens &body = macro.body;
    const auto argument_at = [&](std::size_t i) { return macro.argument_at(i, arguments); };
    Tokens result;
    bool has_left_operand = false;
    for (std::size_t i = 0; i < body.size(); ++i) {
        const bool pasted = body[i].is("##");
        i += pasted ? 1 : 0;
        const Tokens *argument = argument_at(i);
        const bool spaced = body[i].spaced;
        Tokens piece{body[i]};
        if (body[i].is("#") && argument_at(i + 1)) {
            piece = {
                {.text = string_literal(spelling(*argument_at(++i))), .kind = Token::Kind::string}};
        } else if (argument) {
            const bool raw = pasted || (i + 1 < body.size() && body[i + 1].is("##"));
            piece = raw ? *argument : expand(*argument, false, depth + 1);
        }
        spend(piece, name);
        spend({&name, 1}, name);
        const bool joins = pasted && has_left_operand;
        has_left_operand = !piece.empty();
        if (joins) {
            has_left_operand = join(result, piece, macro.variadic, name);
            spend(TokenSpan(result).last(has_left_operand ? 1 : 0), name);
        } else if (!piece.empty()) {
            piece.front().spaced = result.empty() ? name.spaced : spaced;
            append(result, piece);
        }
    }
    std::ranges::for_each(result, [&](Token &token) { token.line = name.line; });
    return result;
}

void Macros::spend(TokenSpan tokens, const Token &name) {
    tokens_spent_ += tokens.size();
    for (const Token &token : tokens) {
        bytes_spent_ += token.text.size();
    }
    if (tokens_spent_ > max_expanded_tokens || bytes_spent_ > max_expanded_bytes) {
        fail_at(name, "macros expand to more than {} tokens or {} bytes", max_expanded_tokens,
                max_expanded_bytes);
    }
}

} // namespace het::core::opencl_c
