// SPDX-License-Identifier: MIT
#include "region.hpp"

#include "error.hpp"

namespace het::icd {
namespace {

/// a * b + c, which must not overflow.
std::size_t multiply_add(std::size_t a, std::size_t b, std::size_t c) {
    std::size_t result = 0;
    require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
            CL_INVALID_VALUE);
    return result;
}

} // namespace

Region Region::linear(std::size_t offset, std::size_t bytes) {
    require(bytes != 0, CL_INVALID_VALUE);
    return {offset, {bytes, 1, 1}, bytes, bytes};
}

Region Region::rectangle(const std::size_t *origin, const std::size_t *extent,
                         std::size_t row_pitch, std::size_t slice_pitch) {
    require(origin != nullptr && extent != nullptr && extent[0] != 0 && extent[1] != 0 &&
                extent[2] != 0,
            CL_INVALID_VALUE);
    row_pitch = row_pitch != 0 ? row_pitch : extent[0];
    const std::size_t slice_bytes = multiply_add(extent[1], row_pitch, 0);
    slice_pitch = slice_pitch != 0 ? slice_pitch : slice_bytes;
    require(row_pitch >= extent[0] && slice_pitch >= slice_bytes && slice_pitch % row_pitch == 0,
            CL_INVALID_VALUE);
    const std::size_t offset =
        multiply_add(origin[2], slice_pitch, multiply_add(origin[1], row_pitch, origin[0]));
    multiply_add(extent[2], slice_pitch, offset);
    return {offset, {extent[0], extent[1], extent[2]}, row_pitch, slice_pitch};
}

void Region::check_within(std::size_t bytes) const {
    require(offset <= bytes && span() <= bytes - offset, CL_INVALID_VALUE);
}

bool Region::overlaps(const Region &other) const {
    // The rows of each are in ascending order, so one pass through both finds any that meet.
    for (std::size_t mine = 0, theirs = 0; mine < rows() && theirs < other.rows();) {
        const std::size_t my_start = offset + row_start(mine);
        const std::size_t their_start = other.offset + other.row_start(theirs);
        if (my_start + extent[0] <= their_start) {
            ++mine;
        } else if (their_start + other.extent[0] <= my_start) {
            ++theirs;
        } else {
            return true;
        }
    }
    return false;
}

} // namespace het::icd
