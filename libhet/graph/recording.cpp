// SPDX-License-Identifier: MIT
#include "graph/recording.hpp"

namespace het::core {
namespace {

void join_inputs(std::vector<Recording::Input> &inputs, std::size_t self) {
    std::ranges::sort(inputs, {}, &Recording::Input::from);
    std::vector<Recording::Input> joined;
    for (const auto &input : inputs) {
        if (!joined.empty() && joined.back().from == input.from) {
            joined.back().bytes += input.bytes;
            joined.back().carries_failure |= input.carries_failure;
        } else if (input.from != self) {
            joined.push_back(input);
        }
    }
    inputs = std::move(joined);
}

} // namespace

std::optional<std::size_t> Recording::index_of(const Buffer *buffer) const {
    const auto found = indices_.find(buffer);
    return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

void Recording::touch(Node &node, std::size_t buffer, const Rect &rect, Use use) {
    const std::size_t self = nodes_.size();
    RegionMap<Cell> &cells = cells_[buffer];
    cells.visit(rect, [&](const Rect &piece, const Cell &cell) {
        const auto bytes = reads(use) ? piece.area() * buffers_[buffer]->shape().element_size : 0;
        if (cell.writer) {
            node.inputs.push_back({*cell.writer, bytes, reads(use)});
        } else if (cell.readers.empty() && reads(use)) {
            node.taken.push_back({buffer, bytes});
        }
        for (const std::size_t reader :
             std::span(cell.readers).first(writes(use) ? cell.readers.size() : 0)) {
            node.inputs.push_back({reader});
        }
    });
    if (writes(use)) {
        cells.update(rect, [&](Cell &cell) { cell = {self}; });
    } else {
        cells.each(rect, [&](Cell &cell) { cell.readers.push_back(self); });
    }
}

void Recording::add(JobDesc task, std::vector<std::size_t> after) {
    if (nodes_.size() == HET_MAX_RECORDED) {
        throw Error(E2BIG, "a graph may have at most {} jobs", HET_MAX_RECORDED);
    }
    Node node{std::move(task), std::move(after)};
    for (const std::size_t earlier : node.after) {
        node.inputs.push_back({earlier, 0, true});
    }
    for (const Arg &arg : node.task.args) {
        if (arg.buffer && indices_.try_emplace(arg.buffer.get(), buffers_.size()).second) {
            buffers_.push_back(arg.buffer);
            cells_.emplace_back(arg.buffer->shape().rows, arg.buffer->shape().cols);
        }
    }
    each_touch(node.task.args, node.task.slice, [&](const Arg &arg, const Rect &rect) {
        touch(node, indices_[arg.buffer.get()], rect, arg.use);
    });
    join_inputs(node.inputs, nodes_.size());
    nodes_.push_back(std::move(node));
}

void Recording::close() {
    for (std::size_t buffer = 0; buffer < cells_.size(); ++buffer) {
        const Shape &shape = buffers_[buffer]->shape();
        cells_[buffer].visit(shape.whole(), [&](const Rect &piece, const Cell &cell) {
            if (cell.writer) {
                nodes_[*cell.writer].left.push_back({buffer, piece.area() * shape.element_size});
            }
        });
    }
    cells_.clear();
}

} // namespace het::core
