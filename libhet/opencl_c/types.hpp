// SPDX-License-Identifier: MIT
// As much of OpenCL C's types as kernel parameters and casts need.
#pragma once

#include "base/shape.hpp"
#include "opencl_c/tokens.hpp"

#include <map>
#include <optional>

namespace het::core::opencl_c {

enum class Space : std::uint8_t { unnamed, global, constant, local };

/// A type, or with `indirections`, what a pointer or an array of that type leads to.
struct TypeName {
    Type scalar = HET_OPAQUE;
    unsigned lanes = 1;
    unsigned indirections = 0;
    Space space = Space::unnamed;
    bool is_const = false;
    bool is_record = false; ///< a struct or a union
    std::string object;     ///< "image2d_t", "pipe" and so on, for what is no plain data

    /// 0 if it is opaque. Three lanes take the room of four.
    [[nodiscard]] std::size_t size() const { return size_of(scalar) * (lanes == 3 ? 4 : lanes); }
};

/// "float", "uint4" and so on.
std::optional<TypeName> builtin_type(std::string_view word);

/// OpenCL C's name for a type that isn't opaque.
std::string_view scalar_name(Type type);

/// Whether the word qualifies a type or names its address space.
bool is_qualifier(const Token &token);

struct Declarator {
    TypeName type;
    std::optional<std::size_t> name_at;
};

/// The types that a source's typedefs have named so far.
class Typedefs {
public:
    /// Takes note of `declaration` if it is a typedef.
    void learn(TokenSpan declaration);
    /// Reads a declaration of one thing, such as a parameter.
    [[nodiscard]] Declarator read(TokenSpan declaration) const;
    /// What one word stands for, if it is a built-in type or a typedef.
    [[nodiscard]] std::optional<TypeName> find(const std::string &word) const;
    [[nodiscard]] const std::map<std::string, TypeName> &all() const { return names_; }

private:
    /// Returns the number of tokens before the first declarator.
    std::size_t read_specifiers(TokenSpan tokens, TypeName &type) const;

    std::map<std::string, TypeName> names_;
};

} // namespace het::core::opencl_c
