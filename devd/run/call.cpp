// SPDX-License-Identifier: MIT
#include "run/call.hpp"

#include "graph/builtins.hpp"
#include "source/summary.hpp"

#include <map>

namespace het::devd {
namespace {

/// How far a view may reach from its matrix. No sum of a few of these wraps.
constexpr std::int64_t max_reach = std::int64_t{1} << 40U;

Error outside(std::size_t index, const Rect &view, const Rect &matrix) {
    return {ERANGE,
            "argument {}: {}x{} at row {}, column {} lies outside its {}x{} memory",
            index + 1,
            view.rows,
            view.cols,
            static_cast<std::int64_t>(view.row),
            static_cast<std::int64_t>(view.col),
            matrix.rows,
            matrix.cols};
}

/// `rect`, moved so far that none of its coordinates is negative.
Rect shifted(const Rect &rect) {
    return {rect.row + max_reach, rect.col + max_reach, rect.rows, rect.cols};
}

/// An empty view has no place.
Rect view_of(const Operand &operand) {
    const Rect &view = operand.view;
    return view.empty() ? Rect{0, 0, view.rows, view.cols} : view;
}

/// Keeps checked code inside the part of its view that the matrix holds.
void clip(core::Binding &binding, const Rect &matrix, std::size_t element_size) {
    core::source::Window &window = binding.window;
    const std::uint64_t start =
        ((binding.view.row * matrix.cols) + binding.view.col) * element_size;
    const auto first = static_cast<std::int64_t>(start + window.first);
    const auto end =
        std::min<std::int64_t>(first + static_cast<std::int64_t>(window.bytes),
                               static_cast<std::int64_t>(matrix.area() * element_size));
    // Whole rows are left out, so that the window's columns stay where they are.
    const std::uint64_t unit =
        window.width < window.pitch && window.width < window.bytes ? window.pitch : 1;
    const std::uint64_t skipped = core::ceil_div(std::max<std::int64_t>(-first, 0), unit) * unit;
    window.first += skipped;
    window.bytes = std::max<std::int64_t>(end - first - static_cast<std::int64_t>(skipped), 0);
}

/// A stand-in for the client's buffer, which has no data: a rectangle around a matrix and its
/// views.
struct Frame {
    Shape matrix;
    Rect hull; ///< shifted
    std::shared_ptr<core::Buffer> buffer;

    void widen(const Rect &rect) {
        // The matrix keeps its alignment in the frame, from which a kernel's is inferred.
        constexpr std::uint64_t step = core::source::widest_alignment;
        const auto row = std::min(hull.row, rect.row / step * step);
        const auto col = std::min(hull.col, rect.col / step * step);
        hull = {row, col, std::max(hull.row_end(), rect.row_end()) - row,
                std::max(hull.col_end(), rect.col_end()) - col};
    }
    [[nodiscard]] Rect place(const Rect &rect) const {
        const Rect far = shifted(rect);
        return {far.row - hull.row, far.col - hull.col, rect.rows, rect.cols};
    }
};

std::map<Id, Frame> frames_of(const Call &call, const std::function<Shape(Id)> &shape_of) {
    std::map<Id, Frame> frames;
    for (std::size_t index = 0; index < call.count; ++index) {
        const Operand &operand = call.all.at(index);
        if (operand.kind != HET_ARG_BUFFER) {
            continue;
        }
        const Shape shape = shape_of(operand.value);
        const Rect view = shifted(view_of(operand));
        if (!core::contains({0, 0, 2 * max_reach, 2 * max_reach}, view)) {
            throw outside(index, operand.view, shape.whole());
        }
        frames.try_emplace(operand.value, Frame{shape, shifted(shape.whole())})
            .first->second.widen(view);
    }
    for (auto &[id, frame] : frames) {
        frame.buffer = std::make_shared<core::Buffer>(
            Shape{frame.matrix.type, frame.matrix.element_size, frame.hull.rows, frame.hull.cols});
    }
    return frames;
}

} // namespace

BoundCall::BoundCall(const Call &call, std::shared_ptr<const core::Kernel> kernel,
                     const std::function<Shape(Id)> &shape_of)
    : matrices_(call.count) {
    const auto frames = frames_of(call, shape_of);
    core::ShortList<core::Arg> args;
    for (const Operand &operand : call.operands()) {
        core::Arg arg{.kind = operand.kind, .type = operand.type, .use = operand.use};
        if (operand.kind == HET_ARG_BUFFER) {
            const Frame &frame = frames.at(operand.value);
            arg.type = frame.matrix.type;
            arg.buffer = frame.buffer;
            arg.view = frame.place(view_of(operand));
            matrices_[args.size()] = frame.place(frame.matrix.whole());
        } else if (operand.kind == HET_ARG_LOCAL) {
            arg.local_bytes = operand.size;
        } else {
            arg.value.assign(reinterpret_cast<const char *>(call.data.data() + operand.value),
                             operand.size);
            // Plain bytes will do for any scalar of their size.
            if (call.program != 0 && arg.type == HET_OPAQUE &&
                args.size() < kernel->params.size()) {
                arg.type = kernel->params[args.size()].type;
            }
        }
        args.push_back(std::move(arg));
    }
    desc_ = core::make_desc(std::move(kernel), std::move(args), call.range);
    if (call.program != 0 || desc_.slice.items() == 0) {
        return;
    }
    for (std::size_t index = 0; index < call.count; ++index) {
        const Rect &matrix = matrices_[index];
        const Rect &view = desc_.args[index].view;
        // The libraries refuse rows that are longer than their pitch, even if there are none.
        const bool too_wide = view.rows != 1 && view.cols > matrix.cols;
        if (too_wide || !core::contains({0, 0, matrix.rows, matrix.cols}, touched(index))) {
            throw outside(index, call.all.at(index).view, matrix);
        }
    }
}

Rect BoundCall::in_matrix(std::size_t index, Rect rect) const {
    rect.row -= matrices_[index].row;
    rect.col -= matrices_[index].col;
    return rect;
}

core::Binding BoundCall::binding(std::size_t index) const {
    core::Binding binding = desc_.args[index].binding(desc_.slice);
    if (const auto &buffer = desc_.args[index].buffer) {
        binding.view = in_matrix(index, binding.view);
        clip(binding, matrices_[index], buffer->shape().element_size);
    }
    return binding;
}

Rect BoundCall::touched(std::size_t index) const {
    const core::Rects rects = core::touched(desc_.args[index], desc_.slice);
    return rects.begin() == rects.end() ? Rect{} : in_matrix(index, *rects.begin());
}

std::shared_ptr<const core::Kernel> builtin_of(const Call &call) {
    return core::find_builtin(
        {call.builtin.data(), strnlen(call.builtin.data(), call.builtin.size())});
}

} // namespace het::devd
