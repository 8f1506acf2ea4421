// SPDX-License-Identifier: MIT
#pragma once

#include "memory/tiers/host_pages.hpp"

#include <map>
#include <set>
#include <stop_token>

namespace het::core::tiers {

/// Moves buffers between the fast nodes and the slower tier. It has no clock and counts its own
/// rounds. One thread uses it at a time.
class Balancer {
public:
    /// A buffer that hasn't been used for so many rounds is cold.
    static constexpr std::int64_t cold_after = 10;
    /// While memory is short, so often it looks for pages that the kernel has put in the slower
    /// tier.
    static constexpr std::int64_t search_every = 100;
    /// Pages move by so many bytes, between which it may change its mind.
    static constexpr std::size_t step = 16U << 20U;

    explicit Balancer(Nodes &nodes) : nodes_(nodes) {}

    /// It forgets them when their buffer is gone.
    void watch(std::weak_ptr<HostPages> pages);
    [[nodiscard]] bool idle() const { return entries_.empty(); }

    void run_round(const std::stop_token &stop = {});

private:
    struct Entry {
        std::weak_ptr<HostPages> pages;
        std::int64_t last_use = 0;
        std::int64_t last_cpu_use = -cold_after;
        bool evicted = false;     ///< since the CPU last used it
        bool may_be_slow = false; ///< some of its pages
        bool wanted = false;      ///< by the CPU, which has used it since they may have got there
        std::set<Node> drained;   ///< have had none of its pages to give since it was last used
    };

    void read_news();
    void read_room();
    void demote_evicted();
    void demote_cold(Node node, std::int64_t until_spare);
    void promote_wanted();
    template <class Enough> void demote(Entry &entry, Node from, Enough enough);
    template <class Enough>
    bool move(HostPages &pages, std::span<const Node> from, std::span<const Node> to,
              Enough enough);

    Nodes &nodes_;
    std::vector<Entry> entries_;
    std::int64_t round_ = 0;
    std::int64_t next_search_ = 0;
    bool starved_ = false; ///< a wanted buffer found no room in the last round
    std::stop_token stop_;

    struct Budget {
        std::int64_t reserve = 0; ///< bytes that are left to others
        std::int64_t spare = 0;   ///< available beyond those; below zero, the node is short
    };
    std::vector<Node> fast_, slow_;
    std::map<Node, Budget> budgets_;
};

} // namespace het::core::tiers
