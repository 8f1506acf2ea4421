// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job_desc.hpp"

#include <unordered_map>

namespace het::core {

/// Tasks that have been written down and not run, and the order between them.
class Recording {
public:
    struct Input {
        std::size_t from = 0;
        std::uint64_t bytes = 0;
        bool carries_failure = false;
    };
    /// Some bytes of one of buffers().
    struct Part {
        std::size_t buffer = 0;
        std::uint64_t bytes = 0;
    };
    struct Node {
        JobDesc task;
        std::vector<std::size_t> after; ///< as the program gave it
        std::vector<Input> inputs;      ///< one for each node that it must follow
        std::vector<Part> taken;        ///< that it is the first to read, and no node wrote
        std::vector<Part> left;         ///< that it is the last to write
    };

    /// Throws E2BIG past HET_MAX_RECORDED.
    void add(JobDesc task, std::vector<std::size_t> after);
    /// After the last add().
    void close();

    [[nodiscard]] const std::vector<Node> &nodes() const { return nodes_; }
    [[nodiscard]] const std::vector<std::shared_ptr<Buffer>> &buffers() const { return buffers_; }
    /// Its place in buffers(), if it has one.
    [[nodiscard]] std::optional<std::size_t> index_of(const Buffer *buffer) const;

private:
    struct Cell {
        std::optional<std::size_t> writer;
        std::vector<std::size_t> readers;

        friend bool operator==(const Cell &, const Cell &) = default;
    };

    void touch(Node &node, std::size_t buffer, const Rect &rect, Use use);

    std::vector<Node> nodes_;
    std::vector<std::shared_ptr<Buffer>> buffers_;
    std::unordered_map<const Buffer *, std::size_t> indices_;
    std::vector<RegionMap<Cell>> cells_; ///< by buffer, until it is closed
};

} // namespace het::core
