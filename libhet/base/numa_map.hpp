// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace het::core::numa {

/// By the kernel's numbers.
using Node = int;
inline constexpr Node anywhere = -1;

/// A machine's NUMA nodes, and which lie near which. Any number may be asked about.
class Map {
public:
    Map() = default;
    /// `root` is where /sys is. With fewer than two nodes there, the map is empty.
    explicit Map(const std::filesystem::path &root);

    [[nodiscard]] bool empty() const { return nodes_.empty(); }

    /// The node of a device such as "0000:3b:00.0", or `anywhere`.
    [[nodiscard]] Node of_pci(std::string_view address) const;
    /// The same for a device in /dev/accel, such as "accel0".
    [[nodiscard]] Node of_accel(std::string_view name) const;
    [[nodiscard]] Node of_cpu(unsigned cpu) const;
    /// Those of `node`, or of the nearest node that has any. Rising.
    [[nodiscard]] std::span<const unsigned> cpus_near(Node node) const;
    /// For the thread `index` of `threads` that share `cpus`: each node gets as many as its part of
    /// those. `anywhere` if they are on one node, or the threads are too few to cover all.
    [[nodiscard]] Node share_out(std::span<const unsigned> cpus, unsigned index,
                                 unsigned threads) const;

    /// The nodes with both CPUs and memory, the nearest to `node` first.
    [[nodiscard]] std::vector<Node> fast(Node node = anywhere) const;
    /// The nodes with memory and no CPUs that the kernel's memory tiers, or else HMAT's figures,
    /// show to be slower than all of those. The nearest to `node` is first.
    [[nodiscard]] std::vector<Node> slow(Node node = anywhere) const;

private:
    struct Info {
        std::vector<unsigned> cpus;
        std::map<Node, int> distances;
        bool fast = false, slow = false;
    };

    template <class Wanted> std::vector<Node> by_distance(Node from, Wanted wanted) const;
    void find_slow(std::span<const unsigned> with_memory);

    std::filesystem::path root_;
    std::map<Node, Info> nodes_;
};

} // namespace het::core::numa
