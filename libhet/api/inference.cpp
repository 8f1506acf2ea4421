// SPDX-License-Identifier: MIT
#include "api/inference.hpp"

namespace het::core::api {
namespace {

constexpr std::string_view dimension_names = "xyz";

/// Such as "4x - 1".
std::string linear_text(std::int64_t step, char variable, std::int64_t offset) {
    std::string factor = std::to_string(step);
    if (std::abs(step) == 1) {
        factor.pop_back();
    }
    return fmt::format(
        "{}{}{}", factor, variable,
        offset == 0 ? "" : fmt::format(" {} {}", offset < 0 ? '-' : '+', std::abs(offset)));
}

std::string span_text(const Span &span) {
    const auto *const line = std::ranges::max_element(
        span.lines, {}, [](const Span::Line &each) { return std::abs(each.step); });
    if (line->step == 0) {
        return span.first == span.last ? std::to_string(span.first)
                                       : fmt::format("{} to {}", span.first, span.last);
    }
    const char variable = dimension_names[line - span.lines.begin()];
    return linear_text(line->step, variable, line->low) +
           (line->low != line->high ? " to " + linear_text(line->step, variable, line->high) : "");
}

std::string footprint_text(const Footprint &footprint) {
    if (footprint.cols.first > footprint.cols.last) {
        return "nothing";
    }
    const std::string places = footprint.flat
                                   ? "elements " + span_text(footprint.cols)
                                   : fmt::format("rows {}, columns {}", span_text(footprint.rows),
                                                 span_text(footprint.cols));
    return fmt::format("{} for each work-{}", places, footprint.per_group ? "group" : "item");
}

std::string why_unsplit(const JobDesc &desc) {
    const Slice &slice = desc.slice;
    unsigned dim = slice.dims - 1;
    while (dim > 0 && slice.groups(dim) <= 1) {
        --dim;
    }
    const Arg *const obstacle =
        slice.groups(dim) > 1 ? obstacle_to_splitting(desc.args, slice, dim) : nullptr;
    if (obstacle == nullptr) {
        return "it has only one work-group";
    }
    const std::string &name = desc.kernel->params[obstacle - desc.args.data()].name;
    if (writes_apart(*obstacle, dim)) {
        return fmt::format("'{}' is written, and another argument has the same elements", name);
    }
    if (reduces(obstacle->use)) {
        return fmt::format("'{}' is reduced, and has over {} bytes", name, max_reduced_bytes);
    }
    return obstacle->inferred && obstacle->inferred->bounded
               ? fmt::format("what different work-groups touch of '{}' overlaps, and it is written",
                             name)
               : fmt::format("'{}' is written, and nothing keeps the work-groups apart in it; "
                             "declare its footprint",
                             name);
}

} // namespace

het_inference inference_of(const JobDesc &desc) {
    het_inference result{.dims = desc.slice.dims,
                         .split = desc.split_dim ? HET_X + *desc.split_dim : unsigned{HET_ALL}};
    std::ranges::copy(desc.slice.range, result.range);
    std::ranges::copy(desc.slice.group, result.group);
    const std::string text =
        desc.split_dim ? fmt::format("it can be split along {}", dimension_names[*desc.split_dim])
                       : "it can't be split: " + why_unsplit(desc);
    text.copy(result.reason, sizeof result.reason - 1);
    return result;
}

het_access access_of(const JobDesc &desc, std::size_t index) {
    const Arg &arg = desc.args[index];
    Rect all;
    for (const Rect &rect : touched(arg, desc.slice)) {
        all = hull(all, rect);
    }
    const auto basis_of_inferred =
        arg.inferred && arg.inferred->bounded ? HET_INFERRED : HET_CHECKED;
    het_access result{.arg = static_cast<std::uint32_t>(index),
                      .use = arg.use,
                      .basis = arg.inferred ? basis_of_inferred : HET_DECLARED,
                      .touched = {all.row, all.col, all.rows, all.cols}};
    const std::string text = arg.inferred ? footprint_text(arg.inferred->footprint) : "";
    text.copy(result.footprint, sizeof result.footprint - 1);
    return result;
}

} // namespace het::core::api
