// SPDX-License-Identifier: MIT
#pragma once

#include "opencl_c/tokens.hpp"

#include <map>

namespace het::core::opencl_c {

/// How many tokens, and bytes of them, the macros of one source may yield in all.
inline constexpr std::size_t max_expanded_tokens = std::size_t{1} << 21U;
inline constexpr std::size_t max_expanded_bytes = std::size_t{1} << 25U;

/// The macros that are defined at one point of a source, and their expansion as in C99.
class Macros {
public:
    /// `definition` is what follows `#define`, and starts with a word.
    void define(TokenSpan definition);
    void undefine(const std::string &name) { macros_.erase(name); }
    [[nodiscard]] bool defines(const std::string &name) const { return macros_.contains(name); }

    /// What a macro yields takes the line of its call. In a `condition`, the operand of `defined`
    /// is left alone.
    Tokens expand(TokenSpan text, bool condition = false, std::size_t depth = 0);

private:
    struct Macro {
        Tokens body;
        std::map<std::string, std::size_t> params;
        bool takes_arguments = false;
        bool variadic = false;
        bool expanding = false;

        /// The argument that the body's token at `index` stands for, or null.
        [[nodiscard]] const Tokens *argument_at(std::size_t index,
                                                const std::vector<Tokens> &arguments) const;
    };

    /// `pending` is a stack: its last token comes next.
    void leave_finished_macros(Tokens &pending);
    std::vector<Tokens> take_arguments(const Token &name, const Macro &macro, Tokens &pending);
    Tokens substitute(const Token &name, const Macro &macro, const std::vector<Tokens> &arguments,
                      std::size_t depth);
    void spend(TokenSpan tokens, const Token &name);

    std::map<std::string, Macro> macros_;
    std::size_t tokens_spent_ = 0;
    std::size_t bytes_spent_ = 0;
};

} // namespace het::core::opencl_c
