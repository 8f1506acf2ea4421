// SPDX-License-Identifier: MIT
#pragma once

#include "base/numa.hpp"

namespace het::core::tiers {

using numa::Node;

/// The calls of base/numa.hpp that tiers are made of, which a test can model.
class Nodes {
public:
    virtual ~Nodes() = default;

    /// Those that the calling thread may use, the nearest to `node` first.
    [[nodiscard]] virtual std::vector<Node> fast(Node node) const = 0;
    [[nodiscard]] virtual std::vector<Node> slow(Node node) const = 0;
    [[nodiscard]] virtual numa::Room room_on(Node node) const = 0;

    /// `node` may be numa::anywhere.
    virtual void prefer(std::span<std::byte> range, Node node) = 0;
    virtual std::uint64_t move(std::span<std::byte> range, std::span<const Node> from, Node to) = 0;
};

/// This machine's. It lives for ever.
Nodes &real_nodes();

} // namespace het::core::tiers
