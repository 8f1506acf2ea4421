// SPDX-License-Identifier: MIT
#include "graph/arg.hpp"

namespace het::core {
namespace {

struct Run {
    std::uint64_t begin, end;
};

Run run_of(const het_axis &axis, const Slice &slice, std::uint64_t extent) {
    if (axis.dim == HET_ALL) {
        return {0, extent};
    }
    const unsigned dim = axis.dim - HET_X;
    const auto unit = axis.per_group != 0 ? slice.group[dim] : 1;
    const auto step = std::max<std::uint64_t>(axis.step, 1);
    // Saturates where the halo can no longer reach back into the view, so nothing wraps.
    const auto scaled = [&](std::uint64_t index) {
        const auto limit = extent + axis.halo;
        return index > limit / step ? limit : index * step;
    };
    const auto begin = scaled(slice.begin[dim] / unit);
    const auto end = scaled(ceil_div(slice.end[dim], unit));
    return {begin - std::min<std::uint64_t>(begin, axis.halo), std::min(extent, end + axis.halo)};
}

} // namespace

Rects touched(const Arg &arg, const Slice &slice) {
    Rects rects;
    const Rect &view = arg.view;
    if (!arg.buffer || view.empty() || slice.items() == 0) {
        return rects;
    }
    if (!arg.flat || view.rows == 1) {
        const auto rows = run_of(arg.footprint.rows, slice, view.rows);
        const auto cols = run_of(arg.footprint.cols, slice, view.cols);
        rects.add({view.row + rows.begin, view.col + cols.begin, rows.end - rows.begin,
                   cols.end - cols.begin});
        return rects;
    }
    auto [at, end] = run_of(arg.footprint.cols, slice, view.area());
    while (at < end) {
        const auto col = at % view.cols;
        const auto cols = std::min(view.cols - col, end - at);
        const auto rows = cols == view.cols ? (end - at) / cols : 1;
        rects.add({view.row + (at / view.cols), view.col + col, rows, cols});
        at += rows * cols;
    }
    return rects;
}

std::uint64_t touched_bytes(const Arg &arg, const Slice &slice) {
    std::uint64_t bytes = 0;
    for (const Rect &rect : touched(arg, slice)) {
        bytes += rect.area() * arg.buffer->shape().element_size;
    }
    return bytes;
}

} // namespace het::core
