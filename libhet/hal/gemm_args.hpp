// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

namespace het::core {

/// A launch of gemm or gemm_batched, as `count` products. The rectangles are the first product's,
/// as they are stored, and are cut down to what the launch's slice covers.
struct GemmArgs {
    struct Operand {
        Memory *memory;
        Rect rect;
        std::uint64_t batch_rows; ///< from one matrix to the next

        /// The same in elements.
        [[nodiscard]] std::uint64_t batch_step() const { return batch_rows * memory->shape().cols; }
    };

    explicit GemmArgs(const Launch &launch)
        : GemmArgs(launch, launch.kernel->builtin == Builtin::gemm_batched) {}

    const Binding &alpha, &beta;
    bool trans_a, trans_b;
    std::uint64_t count;
    Operand a, b, c;

private:
    GemmArgs(const Launch &launch, bool batched)
        : alpha(launch.args.last(4)[0]), beta(launch.args.last(4)[1]),
          trans_a(launch.args.last(4)[2].scalar<std::int32_t>() != 0),
          trans_b(launch.args.last(4)[3].scalar<std::int32_t>() != 0),
          count(batched ? launch.slice.size(0) : 1), a(first_matrix(launch, 0, batched)),
          b(first_matrix(launch, 1, batched)), c(first_matrix(launch, 2, batched)) {
        const auto keep = [&](unsigned dim, Rect &rect, bool of_rows) {
            (of_rows ? rect.row : rect.col) += launch.slice.begin[dim];
            (of_rows ? rect.rows : rect.cols) = launch.slice.size(dim);
        };
        if (!batched) {
            keep(1, a.rect, !trans_a);
            keep(0, b.rect, trans_b);
            keep(1, c.rect, true);
            keep(0, c.rect, false);
        }
    }

    static Operand first_matrix(const Launch &launch, std::size_t index, bool batched) {
        Rect rect = launch.args[index].view;
        if (batched) {
            rect.rows /= launch.slice.range[0];
            rect.row += launch.slice.begin[0] * rect.rows;
        }
        return {launch.args[index].memory, rect, rect.rows};
    }
};

} // namespace het::core
