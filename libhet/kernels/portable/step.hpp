// SPDX-License-Identifier: MIT
// What plans are written with.
#pragma once

#include "kernels/portable/plan.hpp"

namespace het::core::portable {

/// Part of a buffer, perhaps seen transposed.
struct Matrix {
    Memory *memory = nullptr;
    Rect stored;
    bool transposed = false;

    static Matrix of(const Binding &arg) { return {arg.memory, arg.view}; }

    [[nodiscard]] std::uint64_t rows() const { return transposed ? stored.cols : stored.rows; }
    [[nodiscard]] std::uint64_t cols() const { return transposed ? stored.rows : stored.cols; }
    [[nodiscard]] std::uint64_t pitch() const { return memory->shape().cols; }
    [[nodiscard]] std::uint64_t row_step() const { return transposed ? 1 : pitch(); }
    [[nodiscard]] std::uint64_t col_step() const { return transposed ? pitch() : 1; }
    /// Elements between one stored row's end and the next one's start.
    [[nodiscard]] std::uint64_t gap() const { return stored.rows > 1 ? pitch() - stored.cols : 0; }

    [[nodiscard]] Matrix flipped(bool flip = true) const {
        return {memory, stored, transposed != flip};
    }
    [[nodiscard]] Matrix row_range(std::uint64_t begin, std::uint64_t end) const {
        Matrix part = *this;
        (transposed ? part.stored.col : part.stored.row) += begin;
        (transposed ? part.stored.cols : part.stored.rows) = end - begin;
        return part;
    }
    [[nodiscard]] Matrix col_range(std::uint64_t begin, std::uint64_t end) const {
        return flipped().row_range(begin, end).flipped();
    }
    /// The rows and columns that a slice with X along the columns and Y along the rows covers.
    [[nodiscard]] Matrix under(const Slice &slice) const {
        return row_range(slice.begin[1], slice.end[1]).col_range(slice.begin[0], slice.end[0]);
    }
};

inline Binding binding(const Matrix &matrix) { return {matrix.memory, matrix.stored}; }
inline Binding binding(const Binding &arg) { return arg; }
template <class T>
    requires std::is_arithmetic_v<T>
Binding binding(const T &value) {
    return {.value = reinterpret_cast<const std::byte *>(&value), .size = sizeof value};
}

/// Launches `groups` work-groups, if that is any.
template <class... Args>
void step(const Executor &executor, Routine routine, std::uint64_t groups, const Args &...args) {
    const std::array bindings{binding(args)...};
    const Extent group = group_of(routine);
    const Extent range{groups * group[0], 1, 1};
    if (groups > 0) {
        executor.launch(routine, {nullptr, {1, range, group, {0, 0, 0}, range}, bindings});
    }
}

} // namespace het::core::portable
