// SPDX-License-Identifier: MIT
#include "memory/tiers/nodes.hpp"

namespace het::core::tiers {
namespace {

std::vector<Node> usable(std::vector<Node> nodes) {
    std::erase_if(nodes, [](Node node) { return !numa::may_use(node); });
    return nodes;
}

class RealNodes final : public Nodes {
public:
    std::vector<Node> fast(Node node) const override { return usable(numa::machine().fast(node)); }
    std::vector<Node> slow(Node node) const override { return usable(numa::machine().slow(node)); }
    numa::Room room_on(Node node) const override { return numa::room_on(node); }

    void prefer(std::span<std::byte> range, Node node) override {
        node != numa::anywhere ? numa::prefer(range, node) : numa::prefer_none(range);
    }
    std::uint64_t move(std::span<std::byte> range, std::span<const Node> from, Node to) override {
        return numa::move(range, from, to);
    }
};

} // namespace

Nodes &real_nodes() {
    // Never destroyed: a context's threads may still run while the program exits.
    static Nodes *const nodes = new RealNodes;
    return *nodes;
}

} // namespace het::core::tiers
