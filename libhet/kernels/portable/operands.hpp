// SPDX-License-Identifier: MIT
// The operands of the built-ins, and the call that launches a routine on them.
#pragma once

#include "hal/gemm_args.hpp"
#include "kernels/portable/builtins.hpp"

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

inline bool is_set(const Binding &flag) { return flag.scalar<std::int32_t>() != 0; }

/// The slice's part of a gemm, as c = alpha a b' + beta c, for each of `count` matrices.
struct Product {
    static Product of(const Launch &launch) {
        const GemmArgs args(launch);
        return {{args.a.memory, args.a.rect, args.trans_a},
                {args.b.memory, args.b.rect, !args.trans_b},
                {args.c.memory, args.c.rect},
                args.alpha,
                args.beta,
                {args.count, args.a.batch_step(), args.b.batch_step(), args.c.batch_step()}};
    }

    Matrix a, b, c;
    const Binding &alpha;
    const Binding &beta;
    /// The steps are in elements, from one matrix to the next.
    struct Batch {
        std::uint64_t count = 1, a_step = 0, b_step = 0, c_step = 0;
    } batch;
};

/// The slice's part of a trsm: solve m x = v for each row v of `vectors`. A transposed `m` is an
/// upper triangle.
struct Systems {
    static Systems of(const Launch &launch) {
        // From the right, x op(l) = b is op(l)' x' = b'.
        const bool left = is_set(launch.args[2]);
        const Matrix vectors = Matrix::of(launch.args[1]).flipped(left);
        return {Matrix::of(launch.args[0]).flipped(is_set(launch.args[3]) == left),
                vectors.row_range(launch.slice.begin[0], launch.slice.end[0])};
    }

    /// Halves the triangle until it has at most `block` rows, and gives those to `substitute`. That
    /// leaves most of the work to `subtract(a, b, c)`, which computes c -= a b'.
    void solve(std::uint64_t block, const auto &substitute, const auto &subtract) const {
        if (m.rows() <= block) {
            substitute(*this);
            return;
        }
        struct Range {
            std::uint64_t begin, end;
        };
        Range first{0, ceil_div(m.rows(), 2 * block) * block};
        Range second{first.end, m.rows()};
        if (m.transposed) {
            std::swap(first, second);
        }
        const auto part = [&](Range rows, Range cols) {
            return m.row_range(rows.begin, rows.end).col_range(cols.begin, cols.end);
        };
        const Matrix known = vectors.col_range(first.begin, first.end);
        const Matrix unknown = vectors.col_range(second.begin, second.end);
        Systems{part(first, first), known}.solve(block, substitute, subtract);
        subtract(known, part(second, first), unknown);
        Systems{part(second, second), unknown}.solve(block, substitute, subtract);
    }

    Matrix m, vectors;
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
void launch_routine(const Backend &backend, Routine routine, std::uint64_t groups,
                    const Args &...args) {
    const std::array bindings{binding(args)...};
    const Extent group = group_of(routine);
    const Extent range{groups * group[0], 1, 1};
    if (groups > 0) {
        backend.launch(routine, {nullptr, {1, range, group, {0, 0, 0}, range}, bindings});
    }
}

// The built-ins that are made of the gemm routine, in linear_algebra.cpp.
void gemm(const Launch &launch, const Backend &backend);
void syrk(const Launch &launch, const Backend &backend);
void trsm(const Launch &launch, const Backend &backend);
void potrf(const Launch &launch, const Backend &backend);

} // namespace het::core::portable
