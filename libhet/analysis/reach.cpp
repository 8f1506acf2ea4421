// SPDX-License-Identifier: MIT
#include "analysis/reach.hpp"

namespace het::core::analysis {
namespace {

/// Beyond this, a line is replaced with the job's bounds, so that 64 bits do for all of its uses.
constexpr Integer largest = power_of_two(60);

Span::Line constant_line(const Span &span) { return {0, span.first, span.last}; }

Span::Line line_or_constant(Integer step, const Interval &offsets, const Interval &groups,
                            const Span &span) {
    bool overflowed = false;
    const bool fits = Interval{-largest, largest}.contains(offsets) && !offsets.empty() &&
                      product(magnitude(step), groups.high + 1, overflowed) < largest &&
                      !overflowed;
    if (step == 0 || !fits) {
        return constant_line(span);
    }
    return {static_cast<std::int64_t>(step), static_cast<std::int64_t>(offsets.low),
            static_cast<std::int64_t>(offsets.high)};
}

/// For the places from `form` to `form + size - 1`, in elements of `unit` places.
PartialSpan span_of(const Affine &form, const Interval &range, Integer size, Integer unit,
                    const Constraints &facts) {
    const auto in_elements = [&](const Interval &places) {
        return Interval{floor_div(places.low, unit), floor_div(places.high + size - 1, unit)};
    };
    const Interval all = in_elements(range);
    PartialSpan result{{static_cast<std::int64_t>(all.low), static_cast<std::int64_t>(all.high)}};
    for (unsigned dim = 0; dim < 3; ++dim) {
        const Symbol group = Evaluator::group_id(dim);
        const Integer factor = form.factor_of(group);
        result.groups[dim] = facts.range_of(group);
        result.span.lines[dim] =
            factor == 0 || factor % unit != 0
                ? constant_line(result.span)
                : line_or_constant(factor / unit,
                                   in_elements(facts.bounds(form - Affine::of(group, factor))),
                                   result.groups[dim], result.span);
    }
    return result;
}

/// Writes the offset as `row * pitch + column`, if the column stays in the view's.
std::optional<std::array<PartialSpan, 2>>
rows_and_cols(const Affine &offset, Integer size, const ViewShape &view, const Constraints &facts) {
    const Integer element = view.element_size;
    const Integer pitch = view.pitch * element;
    // A factor may be a little less than some rows, as for a diagonal that leans back.
    for (const Integer rounding : {Integer{0}, pitch / 2, pitch - element - 1}) {
        Affine row = offset.transform([&](const Affine::Term &term) {
            return (term.factor + (term.factor < 0 ? -rounding : rounding)) / pitch;
        }) - offset.constant();
        Interval columns = facts.bounds(offset - (pitch * row));
        const Integer rows_before = floor_div(columns.low, pitch);
        row = row + rows_before;
        columns = {columns.low - (rows_before * pitch), columns.high - (rows_before * pitch)};
        if (columns.high + size > view.cols * element) {
            continue;
        }
        if (const Interval rows = facts.bounds(row);
            Interval{0, Integer{view.rows} - 1}.contains(rows)) {
            return std::array{span_of(row, rows, 1, 1, facts),
                              span_of(offset - (pitch * row), columns, size, element, facts)};
        }
    }
    return std::nullopt;
}

/// The offsets of a line, if it had another step.
Interval offsets_with_step(const Span::Line &line, const Interval &groups, Integer step) {
    const auto [low, high] =
        std::minmax({(line.step - step) * groups.low, (line.step - step) * groups.high});
    return {line.low + low, line.high + high};
}

/// Where the steps differ, that of the accesses which more groups make is kept. The others are
/// often made by one group, at an edge.
PartialSpan either(const PartialSpan &a, const PartialSpan &b) {
    PartialSpan both{{std::min(a.span.first, b.span.first), std::max(a.span.last, b.span.last)}};
    for (unsigned dim = 0; dim < 3; ++dim) {
        const Integer step =
            (a.groups[dim].width() >= b.groups[dim].width() ? a : b).span.lines[dim].step;
        const Interval offsets = hull(offsets_with_step(a.span.lines[dim], a.groups[dim], step),
                                      offsets_with_step(b.span.lines[dim], b.groups[dim], step));
        both.groups[dim] = hull(a.groups[dim], b.groups[dim]);
        both.span.lines[dim] = line_or_constant(step, offsets, both.groups[dim], both.span);
    }
    return both;
}

PartialSpan span_of(const het_axis &axis, std::uint64_t extent, const Slice &slice,
                    bool per_group) {
    PartialSpan result{{0, static_cast<std::int64_t>(extent) - 1}};
    for (unsigned dim = 0; dim < 3; ++dim) {
        const Integer unit = per_group ? slice.group[dim] : 1;
        const Interval groups =
            result.groups[dim] = {slice.begin[dim] / unit, (slice.end[dim] - 1) / unit};
        const bool follows = axis.dim == HET_X + dim && (axis.per_group == 0 || per_group);
        const Integer step =
            follows ? std::max<std::uint64_t>(axis.step, 1) * (axis.per_group != 0 ? 1 : unit) : 0;
        const Span::Line line = result.span.lines[dim] = line_or_constant(
            step, {-Integer{axis.halo}, step - 1 + axis.halo}, groups, result.span);
        if (line.step != 0) {
            result.span.first =
                static_cast<std::int64_t>(std::max<Integer>((step * groups.low) + line.low, 0));
            result.span.last = static_cast<std::int64_t>(
                std::min<Integer>((step * groups.high) + line.high, result.span.last));
        }
    }
    return result;
}

Span without_gaps(Span span) {
    for (Span::Line &line : span.lines) {
        if (line.step == 0 ||
            (line.high - line.low >= span.last - span.first && !line.is_disjoint())) {
            line = constant_line(span);
        }
        line.high = std::max(line.high, line.low + std::abs(line.step) - 1);
    }
    return span;
}

} // namespace

std::optional<Reach> reach_of(const Affine &offset, Integer size, const ViewShape &view,
                              const Evaluator &evaluator) {
    const Constraints &facts = evaluator.facts();
    if (view.rows == 0 || view.cols == 0) {
        return std::nullopt;
    }
    const Integer element = view.element_size;
    const Interval range = facts.bounds(offset);
    if (range.low < 0 ||
        range.high + size > ((Integer{view.rows - 1} * view.pitch) + view.cols) * element) {
        return std::nullopt;
    }
    Reach reach;
    if (!view.has_gaps()) {
        reach.flat = span_of(offset, range, size, element, facts);
    }
    if (view.rows > 1) {
        reach.rows_and_cols = rows_and_cols(offset, size, view, facts);
    }
    return reach.flat || reach.rows_and_cols ? std::optional(reach) : std::nullopt;
}

Reach reach_of(const het_footprint &declared, bool flat, const ViewShape &view, const Slice &slice,
               bool per_group) {
    Reach reach;
    if (view.rows == 1 || (flat && !view.has_gaps())) {
        reach.flat = span_of(declared.cols, view.rows * view.cols, slice, per_group);
        return reach;
    }
    reach.rows_and_cols = {span_of(flat ? het_axis{} : declared.rows, view.rows, slice, per_group),
                           span_of(flat ? het_axis{} : declared.cols, view.cols, slice, per_group)};
    if (het_axis whole_rows = declared.rows;
        !view.has_gaps() && declared.cols.dim == HET_ALL &&
        std::max<std::uint64_t>(whole_rows.step, whole_rows.halo) * Integer{view.cols} <=
            UINT32_MAX) {
        whole_rows.step = std::max<std::uint64_t>(whole_rows.step, 1) * view.cols;
        whole_rows.halo *= view.cols;
        reach.flat = span_of(whole_rows, view.rows * view.cols, slice, per_group);
    }
    return reach;
}

Reach either(const Reach &a, const Reach &b) {
    Reach both;
    if (a.flat && b.flat) {
        both.flat = either(*a.flat, *b.flat);
    }
    if (a.rows_and_cols && b.rows_and_cols) {
        both.rows_and_cols = {either((*a.rows_and_cols)[0], (*b.rows_and_cols)[0]),
                              either((*a.rows_and_cols)[1], (*b.rows_and_cols)[1])};
    }
    return both;
}

std::optional<Footprint> footprint_of(const Reach &reach, bool per_group) {
    if (!reach.rows_and_cols) {
        return reach.flat
                   ? std::optional(Footprint{{}, without_gaps(reach.flat->span), true, per_group})
                   : std::nullopt;
    }
    Footprint footprint{without_gaps((*reach.rows_and_cols)[0].span),
                        without_gaps((*reach.rows_and_cols)[1].span), false, per_group};
    // With both axes on one dimension, the slices' rectangles wouldn't add up to the job's.
    for (unsigned dim = 0; dim < 3; ++dim) {
        if (footprint.rows.lines[dim].step != 0) {
            footprint.cols.lines[dim] = constant_line(footprint.cols);
        }
    }
    return footprint;
}

} // namespace het::core::analysis
