// SPDX-License-Identifier: MIT
#pragma once

#include "base/kernel.hpp"
#include "opencl_c/preprocessor.hpp"
#include "opencl_c/types.hpp"
#include "opencl_c/unit.hpp"

namespace het::core::opencl_c {

/// A kernel's parameter as its source declares it.
struct Parameter {
    Param param;
    TypeName type;
    Tokens declaration;
    std::size_t name_at = 0; ///< in `declaration`
};

/// One kernel of a source with all that it needs, as one device sees it.
struct Entry {
    std::string name;
    Unit unit;                ///< without the functions that the kernel never calls
    std::size_t position = 0; ///< of the kernel in `unit`
    std::size_t name_at = 0;  ///< in the kernel's tokens
    std::size_t body_at = 0;
    std::vector<Parameter> parameters;
    bool uses_groups = false;
    Extent required_group{0, 0, 0};

    /// The first token that `wanted` accepts, or null.
    [[nodiscard]] const Token *find(const std::function<bool(const Token &)> &wanted) const;
};

/// Throws as read_signature() does.
Entry read_entry(TokenSpan source, std::string_view name, const HasExtension &has_extension);

} // namespace het::core::opencl_c
