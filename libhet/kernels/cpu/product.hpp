// SPDX-License-Identifier: MIT
#pragma once

// One matrix product in the host's memory, and the ways to compute it.
#include "hal/engine.hpp"

namespace het::core::cpu {

/// A matrix of any type, which may be the transpose of the one that is stored.
struct Strided {
    std::byte *data;
    Type type;
    std::size_t rows, cols, pitch;
    bool stored_by_rows = true;

    [[nodiscard]] Strided transposed() const {
        return {data, type, cols, rows, pitch, !stored_by_rows};
    }
    [[nodiscard]] Strided part(std::size_t top, std::size_t left, std::size_t height,
                               std::size_t width) const {
        const std::size_t offset = stored_by_rows ? (top * pitch) + left : (left * pitch) + top;
        return {data + (offset * size_of(type)), type, height, width, pitch, stored_by_rows};
    }
};

/// c = alpha a b + beta c, where c is stored by rows.
struct Product {
    Strided a, b, c;
    double alpha, beta;
};

/// Goto's algorithm on `width` cores, which pack each part of a and b once for all of them. It
/// takes floating-point numbers of any width, and widens those of 16 bits as it packs them.
void packed_gemm(const Product &product, Team &team, unsigned width);
/// On one core, for f32 and f64.
void openblas_gemm(const Product &product);
/// On the cores that `team` has claimed.
void gemm_i8(const Product &product, Team &team);

} // namespace het::core::cpu
