// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job_desc.hpp"

#include <unordered_map>

namespace het::core {

/// Jobs that have been written down and not run, and the order between them.
class Recording {
public:
    struct Input {
        std::size_t from = 0;
        bool carries_failure = false;
    };
    /// Elements of one of buffers() between two writes, which the same nodes read.
    struct Version {
        std::size_t buffer = 0;
        std::optional<std::size_t> writer; ///< nothing for the buffer's contents before the graph
        std::vector<std::size_t> readers;
        bool last = false; ///< no node overwrites it

        friend auto operator<=>(const Version &, const Version &) = default;
    };
    struct Node {
        JobDesc desc;
        std::vector<std::size_t> after; ///< as the program gave it
        std::vector<Input> inputs;      ///< one for each node that it must follow
    };

    /// Throws E2BIG past HET_MAX_RECORDED.
    void add(JobDesc desc, std::vector<std::size_t> after);
    /// After the last add().
    void close();

    [[nodiscard]] const std::vector<Node> &nodes() const { return nodes_; }
    [[nodiscard]] const std::vector<std::shared_ptr<Buffer>> &buffers() const { return buffers_; }
    /// The bytes of each version that is read or that stays. It is complete after close().
    [[nodiscard]] const std::map<Version, std::uint64_t> &data() const { return data_; }
    /// Its place in buffers(), if it has one.
    [[nodiscard]] std::optional<std::size_t> index_of(const Buffer *buffer) const;

private:
    void touch(Node &node, std::size_t buffer, const Rect &rect, Use use);
    void add_datum(const Version &version, const Rect &rect);

    std::vector<Node> nodes_;
    std::map<Version, std::uint64_t> data_;
    std::vector<std::shared_ptr<Buffer>> buffers_;
    std::unordered_map<const Buffer *, std::size_t> indices_;
    std::vector<RegionMap<Version>> cells_; ///< by buffer, until it is closed
};

} // namespace het::core
