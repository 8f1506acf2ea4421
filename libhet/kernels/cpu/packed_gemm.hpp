// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

namespace het::core::cpu {

/// A matrix of floating-point numbers of any width, with a step in elements for either index.
struct Strided {
    std::byte *data;
    Type type;
    std::size_t rows, cols, row_step, col_step;

    [[nodiscard]] Strided transposed() const {
        return {data, type, cols, rows, col_step, row_step};
    }
    [[nodiscard]] Strided part(std::size_t top, std::size_t left, std::size_t height,
                               std::size_t width) const {
        return {data + (((top * row_step) + (left * col_step)) * size_of(type)),
                type,
                height,
                width,
                row_step,
                col_step};
    }
};

/// c = alpha a b + beta c, where c's rows are contiguous.
struct Product {
    Strided a, b, c;
    double alpha, beta;
};

/// Goto's algorithm on `width` cores, which pack each part of a and b once for all of them. Sums
/// are float64 if c is, and else float32.
void packed_gemm(const Product &product, Team &team, unsigned width);

} // namespace het::core::cpu
