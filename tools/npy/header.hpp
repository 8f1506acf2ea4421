// SPDX-License-Identifier: MIT
// What stands before the data in an .npy file: a magic, a version, a length and a Python dict.
#pragma once

#include "npy/array.hpp"

#include <string_view>

namespace het::npy {

inline constexpr std::string_view magic = "\x93NUMPY";
inline constexpr std::size_t max_header_bytes = 65535;

/// NumPy has no name for those after it.
inline constexpr het_type last_type = HET_F16;

struct Header {
    het_type type = HET_OPAQUE;
    bool swapped = false; ///< not in this machine's byte order
    bool fortran_order = false;
    Axes shape;
};

/// Reads the dict. Throws an Error if it is malformed, or if its type is none of het's.
Header parse_header(std::string_view dict);

/// All that precedes the array's data in a file of version 1.
std::string format_header(const Array &array);

} // namespace het::npy
