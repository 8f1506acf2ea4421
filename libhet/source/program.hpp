// SPDX-License-Identifier: MIT
// Programs: whole OpenCL C sources, compiled and linked as OpenCL's host API does it.
//
// A program's text is one or more preprocessed translation units. Each starts with a line that has
// `unit_start` and the options that still matter. The text is all that a device is sent, so those
// lines are also how it knows that a kernel is a program's; het.h says what that means.
#pragma once

#include "base/shape.hpp"

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace het::core::source {

inline constexpr std::string_view unit_start = "#pragma het unit";

inline bool is_program_text(std::string_view text) { return text.starts_with(unit_start); }

/// The last argument of a program's kernel.
using GlobalOffset = std::array<std::uint64_t, 4>;

/// A parameter as the source has it.
struct DeclaredParam {
    std::string name;
    std::string type_name;
    het_arg_kind kind = HET_ARG_SCALAR;
    std::uint32_t qualifiers = 0; ///< HET_QUALIFIER_ flags
    std::uint32_t size = 0;       ///< of a scalar
    std::uint32_t offset = 0;     ///< of a scalar, in the struct of all of them

    auto fields() { return std::tie(name, type_name, kind, qualifiers, size, offset); }
};

struct DeclaredKernel {
    std::string name;
    std::string attributes;
    std::vector<DeclaredParam> params;
    Extent required_group{0, 0, 0};
    std::uint64_t local_bytes = 0;
    std::uint32_t scalar_bytes = 0, scalar_alignment = 1; ///< of the struct of all scalars

    /// Whether that struct stands in for its scalars.
    [[nodiscard]] bool packs_scalars() const { return params.size() >= HET_MAX_ARGS; }

    auto fields() {
        return std::tie(name, attributes, params, required_group, local_bytes, scalar_bytes,
                        scalar_alignment);
    }
};

struct ProgramOutline {
    std::string text;
    std::vector<DeclaredKernel> kernels;
    bool prints = false;
    /// A line for each function or variable that is defined twice, or used and not defined.
    std::string link_errors;

    auto fields() { return std::tie(text, kernels, prints, link_errors); }
};

} // namespace het::core::source
