// SPDX-License-Identifier: MIT
#include "base/numa_map.hpp"

#include "base/sysfs.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace het::core::numa {
namespace {

namespace fs = std::filesystem;

constexpr const char *all_nodes = "sys/devices/system/node";

fs::path folder_of(const fs::path &root, Node node) {
    return root / all_nodes / ("node" + std::to_string(node));
}

bool has(std::span<const unsigned> list, unsigned number) {
    return std::ranges::binary_search(list, number);
}

/// By node. A higher tier is slower.
std::map<Node, double> kernel_tiers(const fs::path &root) {
    constexpr std::string_view prefix = "memory_tier";
    std::map<Node, double> tiers;
    for (const auto &folder : entries_of(root / "sys/devices/virtual/memory_tiering")) {
        const std::string name = folder.filename();
        unsigned tier = 0;
        if (name.starts_with(prefix)) {
            std::from_chars(name.data() + prefix.size(), name.data() + name.size(), tier);
            for (const unsigned node : read_list(folder / "nodelist")) {
                tiers[static_cast<Node>(node)] = tier;
            }
        }
    }
    return tiers;
}

/// Latency over bandwidth from the nearest CPUs, which is how the kernel ranks memory. By latency
/// alone, HBM would be slow.
std::optional<double> hmat_slowness(const fs::path &node) {
    for (const char *initiators : {"access1/initiators", "access0/initiators"}) {
        const auto latency = read_value<double>(node / initiators / "read_latency").value_or(0);
        const auto rate = read_value<double>(node / initiators / "read_bandwidth").value_or(0);
        if (latency > 0 && rate > 0) {
            return latency / rate;
        }
    }
    return std::nullopt;
}

} // namespace

Map::Map(const fs::path &root) : root_(root) {
    const auto online = read_list(root / all_nodes / "online");
    if (online.size() < 2) {
        return;
    }
    const auto with_memory = read_list(root / all_nodes / "has_memory");
    for (const unsigned number : online) {
        const auto folder = folder_of(root, static_cast<Node>(number));
        Info &info = nodes_[static_cast<Node>(number)];
        info.cpus = read_list(folder / "cpulist");
        info.fast = !info.cpus.empty() && has(with_memory, number);
        std::ifstream distances(folder / "distance");
        distances.imbue(std::locale::classic());
        for (const unsigned other : online) {
            distances >> info.distances[static_cast<Node>(other)];
        }
    }
    find_slow(with_memory);
}

void Map::find_slow(std::span<const unsigned> with_memory) {
    // The kernel takes figures this close for the same kind of memory.
    constexpr double alike = 1.1;
    auto tiers = kernel_tiers(root_);
    // A coherent GPU's memory is a node without CPUs too, but isn't there to be filled from here.
    const auto accelerators = read_list(root_ / all_nodes / "has_generic_initiator");
    double fast_tier = 0;
    double fast_slowness = 0;
    for (const Node node : fast()) {
        fast_tier = std::max(fast_tier, tiers[node]);
        fast_slowness = std::max(fast_slowness, hmat_slowness(folder_of(root_, node)).value_or(0));
    }
    for (auto &[node, info] : nodes_) {
        if (!info.cpus.empty() || !has(with_memory, node) || has(accelerators, node)) {
            continue;
        }
        info.slow = tiers.contains(node) && tiers[node] != fast_tier
                        ? tiers[node] > fast_tier
                        : fast_slowness > 0 &&
                              hmat_slowness(folder_of(root_, node)) > alike * fast_slowness;
    }
}

template <class Wanted> std::vector<Node> Map::by_distance(Node from, Wanted wanted) const {
    std::vector<Node> found;
    for (const auto &[node, info] : nodes_) {
        if (wanted(info)) {
            found.push_back(node);
        }
    }
    if (const auto start = nodes_.find(from); start != nodes_.end()) {
        std::ranges::sort(found, {}, [&](Node node) {
            return std::tuple(node != from, start->second.distances.at(node), node);
        });
    }
    return found;
}

Node Map::of_pci(std::string_view address) const {
    if (empty() || address.empty()) {
        return anywhere;
    }
    const auto file = root_ / "sys/bus/pci/devices" / lower_case(address) / "numa_node";
    const Node node = read_value<Node>(file).value_or(anywhere);
    return nodes_.contains(node) ? node : anywhere;
}

Node Map::of_accel(std::string_view name) const {
    if (empty() || name.empty()) {
        return anywhere;
    }
    // Under virtio, the PCI function is the device's parent.
    std::error_code absent;
    const auto device = fs::canonical(root_ / "sys/class/accel" / name / "device", absent);
    const Node own = of_pci(device.filename().native());
    return own != anywhere ? own : of_pci(device.parent_path().filename().native());
}

Node Map::of_cpu(unsigned cpu) const {
    const auto found =
        std::ranges::find_if(nodes_, [&](const auto &node) { return has(node.second.cpus, cpu); });
    return found != nodes_.end() ? found->first : anywhere;
}

std::span<const unsigned> Map::cpus_near(Node node) const {
    if (!nodes_.contains(node)) {
        return {};
    }
    const auto near = by_distance(node, [](const Info &info) { return !info.cpus.empty(); });
    return near.empty() ? std::span<const unsigned>() : nodes_.at(near.front()).cpus;
}

Node Map::share_out(std::span<const unsigned> cpus, unsigned index, unsigned threads) const {
    std::vector<Node> nodes(cpus.size());
    std::ranges::transform(cpus, nodes.begin(), [this](unsigned cpu) { return of_cpu(cpu); });
    std::ranges::sort(nodes);
    // Programs with few threads each would all crowd onto the same nodes.
    const std::size_t different = std::set(nodes.begin(), nodes.end()).size();
    if (different < 2 || threads < different) {
        return anywhere;
    }
    return nodes[(2 * (index % threads) + 1) * nodes.size() / (2 * std::size_t{threads})];
}

std::vector<Node> Map::fast(Node node) const {
    return by_distance(node, [](const Info &info) { return info.fast; });
}

std::vector<Node> Map::slow(Node node) const {
    return by_distance(node, [](const Info &info) { return info.slow; });
}

} // namespace het::core::numa
