// SPDX-License-Identifier: MIT
// The bytes that a read, a write or a copy touches.
#pragma once

#include <array>
#include <cstddef>

namespace het::icd {

/// Rows of bytes in slices, as in clEnqueueCopyBufferRect().
struct Region {
    static Region linear(std::size_t offset, std::size_t bytes);

    /// Checks a call's arguments. A pitch of 0 means that there are no gaps.
    static Region rectangle(const std::size_t *origin, const std::size_t *extent,
                            std::size_t row_pitch, std::size_t slice_pitch);

    /// From its first byte to its last.
    [[nodiscard]] std::size_t span() const { return row_start(rows() - 1) + extent[0]; }
    [[nodiscard]] std::size_t rows() const { return extent[1] * extent[2]; }
    [[nodiscard]] bool has_gaps() const { return span() != extent[0] * rows(); }

    /// Counted from `offset`. The rows are numbered through all slices.
    [[nodiscard]] std::size_t row_start(std::size_t row) const {
        return (row / extent[1] * slice_pitch) + (row % extent[1] * row_pitch);
    }

    /// Throws CL_INVALID_VALUE unless it lies in the first `bytes` bytes.
    void check_within(std::size_t bytes) const;
    [[nodiscard]] bool overlaps(const Region &other) const;

    std::size_t offset;
    std::array<std::size_t, 3> extent;
    std::size_t row_pitch, slice_pitch;
};

} // namespace het::icd
