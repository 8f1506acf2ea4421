// SPDX-License-Identifier: MIT
// Program binaries. One holds the program's preprocessed text, so that it serves on any machine
// and in later versions of het. The machine code for it is in libhet's cache.
#pragma once

#include "error.hpp"

#include <optional>
#include <string_view>

namespace het::icd {

struct Binary {
    /// Nothing unless the bytes are what encode() made, whole and unchanged.
    static std::optional<Binary> decode(std::string_view bytes);
    /// Empty if the type is "none".
    [[nodiscard]] std::string encode() const;

    cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
    std::string text;
};

} // namespace het::icd
