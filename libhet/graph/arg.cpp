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

Interval interval_of(const Span &span, const Slice &slice, bool per_group) {
    std::int64_t first = span.first;
    std::int64_t last = span.last;
    for (unsigned dim = 0; dim < slice.dims; ++dim) {
        if (const Span::Line &line = span.lines[dim]; line.step != 0) {
            const auto unit = per_group ? slice.group[dim] : 1;
            const auto [low, high] =
                std::minmax({line.step * static_cast<std::int64_t>(slice.begin[dim] / unit),
                             line.step * static_cast<std::int64_t>((slice.end[dim] - 1) / unit)});
            first = std::max(first, low + line.low);
            last = std::min(last, high + line.high);
        }
    }
    return first <= last
               ? Interval{static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(last) + 1}
               : Interval{0, 0};
}

/// What a slice touches of a view.
struct Extents {
    Interval rows, cols;
    bool flat; ///< `cols` counts through the view's rows
};

Extents extents_of(const Arg &arg, const Slice &slice) {
    if (arg.inferred) {
        const Footprint &footprint = arg.inferred->footprint;
        return {footprint.flat ? Interval{0, 1}
                               : interval_of(footprint.rows, slice, footprint.per_group),
                interval_of(footprint.cols, slice, footprint.per_group), footprint.flat};
    }
    return {interval_of(arg.footprint.rows, slice, arg.flat ? 1 : arg.view.rows),
            interval_of(arg.footprint.cols, slice, arg.flat ? arg.view.area() : arg.view.cols),
            arg.flat};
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
    if (a.view != b.view || reduces(a.use) || reduces(b.use)) {
        return false;
    }
    return a.inferred ? a.inferred->footprint == b.inferred->footprint
                      : a.flat == b.flat &&
                            std::memcmp(&a.footprint, &b.footprint, sizeof a.footprint) == 0;
}

} // namespace

Binding Arg::binding(const Slice &slice) const {
    Binding result = binding();
    if (inferred && (may_be_repitched || !inferred->bounded)) {
        const auto [rows, cols, is_flat] = extents_of(*this, slice);
        const std::uint64_t size = inferred->element_size;
        const std::uint64_t pitch = std::max<std::uint64_t>(inferred->pitch, 1) * size;
        const std::uint64_t width = (cols.end - cols.begin) * size;
        const bool empty = width == 0 || rows.end == rows.begin;
        result.window = {(rows.begin * pitch) + (cols.begin * size),
                         empty ? 0 : ((rows.end - rows.begin - 1) * pitch) + width, width, pitch};
        result.may_be_repitched = may_be_repitched;
    }
    return result;
}

bool writes_apart(const Arg &arg, unsigned dim) {
    if (reduces(arg.use)) {
        return arg.buffer->shape().bytes() <= max_reduced_bytes;
    }
    if (arg.inferred) {
        const Footprint &footprint = arg.inferred->footprint;
        return footprint.rows.lines[dim].is_disjoint() || footprint.cols.lines[dim].is_disjoint();
    }
    const auto apart = [&](const het_axis &axis) {
        return axis.dim == HET_X + dim && axis.halo == 0;
    };
    // With both axes on one dimension, the slices' boxes wouldn't add up to the job's.
    return apart(arg.footprint.rows) != apart(arg.footprint.cols) &&
           arg.footprint.rows.dim != arg.footprint.cols.dim;
}

const Arg *obstacle_to_splitting(std::span<const Arg> args, const Slice &slice, unsigned dim) {
    const auto fits = [&](const Arg &arg) {
        return !arg.buffer || !writes(arg.use) ||
               (writes_apart(arg, dim) && std::ranges::all_of(args, [&](const Arg &other) {
                    return &other == &arg || other.buffer != arg.buffer ||
                           touch_alike(arg, other) || !collide(arg, other, slice);
                }));
    };
    const auto found = std::ranges::find_if_not(args, fits);
    return found != args.end() ? &*found : nullptr;
}

std::optional<unsigned> split_dimension(std::span<const Arg> args, const Slice &slice,
                                        std::uint64_t plenty) {
    std::optional<unsigned> best;
    for (unsigned dim = slice.dims; dim-- > 0 && (!best || slice.groups(*best) < plenty);) {
        if (slice.groups(dim) > (best ? slice.groups(*best) : 1) &&
            obstacle_to_splitting(args, slice, dim) == nullptr) {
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
    const auto [down, across, flat] = extents_of(arg, slice);
    if (!flat || view.rows == 1) {
        rects.add({view.row + down.begin, view.col + across.begin, down.end - down.begin,
                   across.end - across.begin});
        return rects;
    }
    auto [at, end] = across;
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
