// SPDX-License-Identifier: MIT
// The built-ins on the host's cores. Their arguments are described at `enum class Builtin`.
#pragma once

#include "kernels/cpu/product.hpp"

namespace het::core::cpu {

/// Part of a row-major matrix.
template <class T> struct Matrix {
    T *data;
    std::size_t rows, cols, pitch;

    explicit Matrix(const Binding &arg)
        : data(arg.data<T>()), rows(arg.view.rows), cols(arg.view.cols), pitch(arg.pitch()) {}

    explicit Matrix(const Strided &by_rows)
        : data(reinterpret_cast<T *>(by_rows.data)), rows(by_rows.rows), cols(by_rows.cols),
          pitch(by_rows.pitch) {}

    [[nodiscard]] T *row(std::size_t index) const { return data + (index * pitch); }

    [[nodiscard]] Matrix part(std::size_t top, std::size_t left, std::size_t height,
                              std::size_t width) const {
        Matrix result = *this;
        result.data = row(top) + left;
        result.rows = height;
        result.cols = width;
        return result;
    }
    /// The part that a two-dimensional slice covers.
    [[nodiscard]] Matrix part(const Slice &slice) const {
        return part(slice.begin[1], slice.begin[0], slice.size(1), slice.size(0));
    }
};

/// About how long one core takes, to judge how many are worth waking.
inline Seconds time_for_flops(double flops) { return Seconds(flops / 1e11); }
inline Seconds time_for_bytes(double bytes) { return Seconds(bytes / 4e10); }

using Function = void (*)(const Launch &launch, Team &team);
/// Each returns the function for a built-in on float or double, or null if the other one has it.
Function dense_function(const Kernel &kernel);
Function streaming_function(const Kernel &kernel);

/// Also gemm_batched, and both on all types.
void gemm(const Launch &launch, Team &team);

/// The size of each of `parts` chunks, in whole SIMD blocks.
inline std::size_t chunk_size(std::size_t size, std::size_t parts) {
    constexpr std::size_t block = 16;
    return ceil_div(ceil_div(size, parts), block) * block;
}

} // namespace het::core::cpu
