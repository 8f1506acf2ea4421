// SPDX-License-Identifier: MIT
// A preprocessed source as a list of declarations.
#pragma once

#include "opencl_c/tokens.hpp"

#include <optional>

namespace het::core::opencl_c {

/// One thing at program scope: a function, a declaration up to its semicolon, or a pragma.
struct Declaration {
    Tokens tokens;
    /// For a function or its prototype: the index of its name, which the parameters follow.
    std::optional<std::size_t> name_at;
    /// For a function: the index of its opening brace.
    std::optional<std::size_t> body_at;

    /// Empty unless it declares a function.
    [[nodiscard]] std::string_view name() const {
        return name_at ? std::string_view(tokens[*name_at].text) : std::string_view();
    }
    [[nodiscard]] bool defines_kernel() const;
};

using Unit = std::vector<Declaration>;

/// Throws unless all brackets match.
Unit split_declarations(TokenSpan tokens);

/// Drops the functions that `root` never calls, even through others. Throws if the rest are
/// recursive, which crashes some compilers.
void keep_reachable(Unit &unit, std::string_view root);

/// Whether the token starts `__attribute__((...))`.
bool is_attribute(TokenSpan tokens, std::size_t at);

} // namespace het::core::opencl_c
