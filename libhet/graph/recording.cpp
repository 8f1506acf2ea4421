// SPDX-License-Identifier: MIT
#include "graph/recording.hpp"

namespace het::core {
namespace {

void join_inputs(std::vector<Recording::Input> &inputs, std::size_t self) {
    std::ranges::sort(inputs, {}, &Recording::Input::from);
    std::vector<Recording::Input> joined;
    for (const auto &input : inputs) {
        if (!joined.empty() && joined.back().from == input.from) {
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

void Recording::add_datum(const Version &version, const Rect &rect) {
    if (!version.readers.empty() || (version.writer && version.last)) {
        data_[version] += rect.area() * buffers_[version.buffer]->shape().element_size;
    }
}

void Recording::touch(Node &node, std::size_t buffer, const Rect &rect, Use use) {
    const std::size_t self = nodes_.size();
    RegionMap<Version> &cells = cells_[buffer];
    if (reads(use)) {
        cells.each(rect, [&](Version &cell) { cell.readers.push_back(self); });
    }
    cells.visit(rect, [&](const Rect &piece, const Version &cell) {
        if (cell.writer) {
            node.inputs.push_back({*cell.writer, reads(use)});
        }
        if (writes(use)) {
            for (const std::size_t reader : cell.readers) {
                node.inputs.push_back({reader});
            }
            add_datum(cell, piece);
        }
    });
    if (writes(use)) {
        cells.update(rect, [&](Version &cell) { cell = {buffer, self}; });
    }
}

void Recording::add(JobDesc desc, std::vector<std::size_t> after) {
    if (nodes_.size() == HET_MAX_RECORDED) {
        throw Error(E2BIG, "a graph may have at most {} jobs", HET_MAX_RECORDED);
    }
    Node node{std::move(desc), std::move(after)};
    for (const std::size_t earlier : node.after) {
        node.inputs.push_back({earlier, true});
    }
    for (const Arg &arg : node.desc.args) {
        if (arg.buffer && indices_.try_emplace(arg.buffer.get(), buffers_.size()).second) {
            buffers_.push_back(arg.buffer);
            cells_.emplace_back(arg.buffer->shape().rows, arg.buffer->shape().cols,
                                Version{buffers_.size() - 1});
        }
    }
    each_touch(node.desc.args, node.desc.slice, [&](const Arg &arg, const Rect &rect) {
        touch(node, indices_[arg.buffer.get()], rect, arg.use);
    });
    join_inputs(node.inputs, nodes_.size());
    nodes_.push_back(std::move(node));
}

void Recording::close() {
    for (std::size_t buffer = 0; buffer < cells_.size(); ++buffer) {
        cells_[buffer].visit(buffers_[buffer]->shape().whole(),
                             [&](const Rect &piece, Version cell) {
                                 cell.last = true;
                                 add_datum(cell, piece);
                             });
    }
    cells_.clear();
}

} // namespace het::core
