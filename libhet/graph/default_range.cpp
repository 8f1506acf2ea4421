// SPDX-License-Identifier: MIT
#include "graph/default_range.hpp"

#include "graph/inference.hpp"
#include "source/compiler.hpp"

namespace het::core {
namespace {

using analysis::ArgumentFindings;
using analysis::Findings;
using analysis::Integer;

class RangeFinder {
public:
    RangeFinder(const Kernel &kernel, std::span<const Arg> args, const RangeSpec &spec)
        : kernel_(kernel), args_(args), signature_(kernel.opencl->signature()) {
        const Extent given = spec.group != Extent{} ? spec.group : kernel.required_group;
        has_group_ = given != Extent{};
        for (unsigned dim = 0; dim < 3; ++dim) {
            group_[dim] = signature_.uses_groups ? std::max<std::uint64_t>(given[dim], 1) : 1;
            dims = signature_.uses_dimension[dim] || given[dim] > 1 ? dim + 1 : dims;
        }
    }

    unsigned dims = 1;

    [[nodiscard]] Extent run() const {
        if (std::ranges::count(signature_.uses_dimension, true) == 0) {
            return group_;
        }
        for (std::size_t index = 0; index < args_.size(); ++index) {
            if (const auto range = is_output(index) ? through(index) : std::nullopt) {
                return verified(*range);
            }
        }
        std::optional<Extent> agreed;
        for (std::size_t index = 0; index < args_.size(); ++index) {
            const auto range =
                args_[index].buffer && !is_output(index) ? through(index) : std::nullopt;
            if (range && agreed && range != agreed) {
                ask("its inputs have different sizes");
            }
            agreed = range ? range : agreed;
        }
        if (!agreed) {
            ask("it doesn't go through any of its arrays in even steps");
        }
        return verified(*agreed);
    }

private:
    [[noreturn]] void ask(const std::string &why) const {
        throw Error(EINVAL, "{} needs a range: {}", kernel_.name, why);
    }

    [[nodiscard]] bool is_output(std::size_t index) const {
        return args_[index].buffer && !kernel_.params[index].never_written &&
               args_[index].use != HET_READ;
    }

    [[nodiscard]] Findings analyse_with(const Extent &range, const Extent &group) const {
        return analyse(kernel_, args_, {dims, range, group, {0, 0, 0}, range});
    }

    /// The steps can depend on get_global_size(), so they are found with the view's own shape.
    [[nodiscard]] std::array<Integer, 3> strides_through(std::size_t index,
                                                         const Extent &group) const {
        const Rect &view = args_[index].view;
        Extent range{dims == 1 ? view.area() : view.cols, dims > 1 ? view.rows : 1, 1};
        for (unsigned dim = 0; dim < 3; ++dim) {
            range[dim] = ceil_div(range[dim], group[dim]) * group[dim];
        }
        return analyse_with(range, group).arguments[index].strides;
    }

    /// Without a group size, the range must not depend on the one that het will choose.
    void require_any_group_will_do(std::size_t index, const std::array<Integer, 3> &strides) const {
        const auto doubled = strides_through(index, {2, dims > 1 ? 2U : 1U, dims > 2 ? 2U : 1U});
        if (!std::ranges::equal(doubled, strides, {}, {},
                                [](Integer stride) { return 2 * stride; })) {
            ask("what it touches depends on the size of its work-groups");
        }
    }

    /// The range that goes once through an argument, if each dimension takes even steps in it.
    [[nodiscard]] std::optional<Extent> through(std::size_t index) const {
        const Arg &arg = args_[index];
        if (arg.view.empty()) {
            return Extent{0, 1, 1};
        }
        const auto strides = strides_through(index, group_);
        for (unsigned dim = 0; dim < dims; ++dim) {
            if (signature_.uses_dimension[dim] && strides[dim] == 0) {
                const bool declared = dims == 1 && arg.flat && arg.footprint.cols.dim == HET_X;
                return declared ? std::optional(Extent{
                                      ceil_div(arg.view.area(),
                                               std::max<std::uint64_t>(arg.footprint.cols.step, 1)),
                                      1, 1})
                                : std::nullopt;
            }
        }
        if (signature_.uses_groups && !has_group_) {
            require_any_group_will_do(index, strides);
        }
        const Shape &shape = arg.buffer->shape();
        const bool has_gaps = arg.view.rows > 1 && arg.view.cols < shape.cols;
        const bool steps_rows = std::ranges::max(strides) >= shape.pitch_bytes();
        if (arg.view.rows > 1 && !steps_rows) {
            // Either each work-item has a column, or the kernel takes the matrix for a vector.
            if (const Extent columns = range_for(strides, arg, 1);
                reaches_all_rows(index, columns)) {
                return columns;
            }
            if (has_gaps) {
                ask(fmt::format(
                    "it takes '{}' for a vector, but that view has gaps between its rows",
                    kernel_.params[index].name));
            }
        }
        return range_for(strides, arg, arg.view.rows);
    }

    /// Each dimension goes as far as one step of the next, and the last to the end of `rows` rows.
    [[nodiscard]] Extent range_for(const std::array<Integer, 3> &strides, const Arg &arg,
                                   std::uint64_t rows) const {
        const Shape &shape = arg.buffer->shape();
        const Integer pitch = shape.pitch_bytes();
        const Integer width = Integer{arg.view.cols} * shape.element_size;
        Extent range = group_;
        for (unsigned dim = 0; dim < dims; ++dim) {
            Integer length =
                rows == 1 || (width < pitch && strides[dim] < pitch) ? width : rows * pitch;
            for (unsigned other = 0; other < dims; ++other) {
                if (std::pair(strides[other], other) > std::pair(strides[dim], dim)) {
                    // With groups, a step of the next dimension is that of a whole group.
                    length = std::min<Integer>(length, strides[other] / group_[other]);
                }
            }
            range[dim] *=
                strides[dim] != 0
                    ? static_cast<std::uint64_t>((length + strides[dim] - 1) / strides[dim])
                    : 1;
        }
        return range;
    }

    [[nodiscard]] bool reaches_all_rows(std::size_t index, const Extent &range) const {
        const auto reach =
            volume(range) != 0 ? analyse_with(range, group_).arguments[index].reach : std::nullopt;
        return reach && reach->rows_and_cols && reach->rows_and_cols->front().span.last > 0;
    }

    [[nodiscard]] Extent verified(const Extent &range) const {
        if (volume(range) == 0) {
            return range;
        }
        const Findings findings = analyse_with(range, group_);
        const auto overrun =
            std::ranges::find_if(findings.arguments, [&](const ArgumentFindings &each) {
                return each.overruns && args_[&each - findings.arguments.data()].buffer;
            });
        if (overrun != findings.arguments.end()) {
            ask(fmt::format("with {} work-items it would go outside '{}'", volume(range),
                            kernel_.params[overrun - findings.arguments.begin()].name));
        }
        return range;
    }

    const Kernel &kernel_;
    std::span<const Arg> args_;
    const source::Signature &signature_;
    Extent group_{};
    bool has_group_;
};

} // namespace

RangeSpec with_default_range(const Kernel &kernel, std::span<const Arg> args, RangeSpec spec) {
    if (!kernel.opencl) {
        throw Error(EINVAL, "{} needs a range: het infers one only from OpenCL C", kernel.name);
    }
    if (!is_analysed(kernel)) {
        // Its job is to fail with the compiler's log, and not for its range.
        spec.range = spec.group != Extent{} ? spec.group : kernel.required_group;
        std::ranges::replace(spec.range, 0, 1);
        spec.dims = 3;
        return spec;
    }
    const RangeFinder finder(kernel, args, spec);
    spec.range = finder.run();
    spec.dims = finder.dims;
    return spec;
}

} // namespace het::core
