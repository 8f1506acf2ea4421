// SPDX-License-Identifier: MIT
#include "graph/arg.hpp"

namespace het::core {
namespace {

struct Interval {
    std::uint64_t begin, end;
};

Interval interval_of(const het_axis &axis, const Slice &slice, std::uint64_t extent) {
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

bool collide(const Arg &a, const Arg &b, const Slice &slice) {
    for (const Rect &mine : touched(a, slice)) {
        for (const Rect &theirs : touched(b, slice)) {
            if (a.buffer == b.buffer && overlap(mine, theirs)) {
                return true;
            }
        }
    }
    return false;
}

bool touch_alike(const Arg &a, const Arg &b) {
    return a.view == b.view && a.flat == b.flat && !reduces(a.use) && !reduces(b.use) &&
           std::memcmp(&a.footprint, &b.footprint, sizeof a.footprint) == 0;
}

bool writes_apart(const Arg &arg, unsigned dim) {
    if (reduces(arg.use)) {
        return arg.buffer->shape().bytes() <= max_reduced_bytes;
    }
    const auto apart = [&](const het_axis &axis) {
        return axis.dim == HET_X + dim && axis.halo == 0;
    };
    // With both axes on one dimension, the slices' boxes wouldn't add up to the job's.
    return apart(arg.footprint.rows) != apart(arg.footprint.cols) &&
           arg.footprint.rows.dim != arg.footprint.cols.dim;
}

} // namespace

std::optional<unsigned> split_dimension(std::span<const Arg> args, const Slice &slice,
                                        std::uint64_t plenty) {
    std::optional<unsigned> best;
    for (unsigned dim = slice.dims; dim-- > 0 && (!best || slice.groups(*best) < plenty);) {
        const auto fits = [&](const Arg &arg) {
            return !arg.buffer || !writes(arg.use) ||
                   (writes_apart(arg, dim) && std::ranges::all_of(args, [&](const Arg &other) {
                        return &other == &arg || other.buffer != arg.buffer ||
                               touch_alike(arg, other) || !collide(arg, other, slice);
                    }));
        };
        if (slice.groups(dim) > (best ? slice.groups(*best) : 1) &&
            std::ranges::all_of(args, fits)) {
            best = dim;
        }
    }
    return best;
}

Rects touched(const Arg &arg, const Slice &slice) {
    Rects rects;
    const Rect &view = arg.view;
    if (!arg.buffer || view.empty() || slice.items() == 0) {
        return rects;
    }
    if (!arg.flat || view.rows == 1) {
        const auto rows = interval_of(arg.footprint.rows, slice, view.rows);
        const auto cols = interval_of(arg.footprint.cols, slice, view.cols);
        rects.add({view.row + rows.begin, view.col + cols.begin, rows.end - rows.begin,
                   cols.end - cols.begin});
        return rects;
    }
    auto [at, end] = interval_of(arg.footprint.cols, slice, view.area());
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
