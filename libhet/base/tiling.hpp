// SPDX-License-Identifier: MIT
// Cutting and copying row-major data.
#pragma once

#include "base/shape.hpp"

#include <cstring>

namespace het::core {

/// Cuts a non-empty rectangle into tiles of at most `elements`, in row-major order. A tile is a
/// run of whole rows, or part of one long row.
class Tiling {
public:
    Tiling(const Rect &whole, std::uint64_t elements)
        : whole_(whole), width_(std::min(whole.cols, elements)), height_(elements / width_),
          across_(ceil_div(whole.cols, width_)) {}

    [[nodiscard]] std::size_t count() const { return ceil_div(whole_.rows, height_) * across_; }
    Rect operator[](std::size_t index) const {
        const std::uint64_t row = index / across_ * height_;
        const std::uint64_t col = index % across_ * width_;
        return {whole_.row + row, whole_.col + col, std::min(height_, whole_.rows - row),
                std::min(width_, whole_.cols - col)};
    }

private:
    Rect whole_;
    std::uint64_t width_, height_, across_;
};

inline void copy_rows(std::byte *to, std::size_t to_pitch, const std::byte *from,
                      std::size_t from_pitch, std::size_t rows, std::size_t row_bytes) {
    for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(to + (row * to_pitch), from + (row * from_pitch), row_bytes);
    }
}

} // namespace het::core
