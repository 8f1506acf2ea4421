// SPDX-License-Identifier: MIT
#include "memory/tiers/balancer.hpp"

#include <algorithm>
#include <utility>

namespace het::core::tiers {

void Balancer::watch(std::weak_ptr<HostPages> pages) {
    entries_.push_back({.pages = std::move(pages), .last_use = round_});
}

void Balancer::run_round(const std::stop_token &stop) {
    ++round_;
    stop_ = stop;
    read_news();
    read_room();
    demote_evicted();
    for (const Node node : fast_) {
        // Going on past the reserve keeps the next allocation from making it short again.
        if (const Budget &budget = budgets_[node]; budget.spare < 0 || starved_) {
            demote_cold(node, budget.reserve / 2);
        }
    }
    promote_wanted();
}

void Balancer::read_news() {
    std::erase_if(entries_, [](const Entry &entry) { return entry.pages.expired(); });
    for (Entry &entry : entries_) {
        const auto pages = entry.pages.lock();
        if (!pages) {
            continue;
        }
        const unsigned news = pages->take_unsaved();
        if ((news & HostPages::cpu_used) != 0) {
            entry.last_cpu_use = round_;
            entry.evicted = false;
            entry.may_be_slow = pages->prefer_slow(false) || entry.may_be_slow;
            entry.wanted = entry.may_be_slow;
            entry.drained.clear();
        }
        if ((news & HostPages::evicted) != 0) {
            entry.evicted = entry.may_be_slow = true;
        }
        entry.last_use = news != 0 ? round_ : entry.last_use;
        pages->set_warm(round_ - entry.last_cpu_use < cold_after);
    }
}

void Balancer::read_room() {
    fast_ = nodes_.fast(numa::anywhere);
    slow_ = nodes_.slow(numa::anywhere);
    for (const auto &tier : {fast_, slow_}) {
        for (const Node node : tier) {
            const numa::Room room = nodes_.room_on(node);
            const auto reserve = static_cast<std::int64_t>(room.total / 10);
            budgets_[node] = {reserve, static_cast<std::int64_t>(room.available) - reserve};
        }
    }
    // When a node is full, the kernel takes new pages from the next, which may be a slow one.
    if (std::ranges::none_of(fast_, [&](Node node) { return budgets_[node].spare < 0; })) {
        next_search_ = round_;
    } else if (round_ >= next_search_) {
        next_search_ = round_ + search_every;
        for (Entry &entry : entries_) {
            entry.may_be_slow = true;
        }
    }
}

/// Each step goes to the first of `to` that has room. Returns whether it got to the end.
template <class Enough>
bool Balancer::move(HostPages &pages, std::span<const Node> from, std::span<const Node> to,
                    Enough enough) {
    for (auto rest = pages.range(); !rest.empty();) {
        const auto target =
            std::ranges::find_if(to, [&](Node node) { return budgets_[node].spare > 0; });
        if (target == to.end() || enough() || stop_.stop_requested()) {
            return false;
        }
        const auto piece = rest.first(std::min(rest.size(), step));
        const auto bytes = static_cast<std::int64_t>(nodes_.move(piece, from, *target));
        budgets_[*target].spare -= bytes;
        if (from.size() == 1) {
            budgets_[from.front()].spare += bytes;
        }
        rest = rest.subspan(piece.size());
    }
    return true;
}

template <class Enough> void Balancer::demote(Entry &entry, Node from, Enough enough) {
    const auto pages = entry.drained.contains(from) ? nullptr : entry.pages.lock();
    if (!pages) {
        return;
    }
    entry.may_be_slow = true;
    entry.wanted = false;
    // Once this is its last owner, its buffer is gone.
    if (move(*pages, std::span(&from, 1), nodes_.slow(pages->home()),
             [&] { return enough() || pages->cpu_wants() || pages.use_count() == 1; })) {
        entry.drained.insert(from);
    }
}

void Balancer::demote_evicted() {
    for (Entry &entry : entries_) {
        if (!entry.evicted || round_ - entry.last_cpu_use < cold_after) {
            continue;
        }
        if (const auto pages = entry.pages.lock(); pages && !pages->cpu_wants()) {
            pages->prefer_slow(true);
        }
        for (const Node node : fast_) {
            demote(entry, node, [] { return false; });
        }
    }
}

void Balancer::demote_cold(Node node, std::int64_t until_spare) {
    const auto enough = [&] { return budgets_[node].spare >= until_spare; };
    std::ranges::sort(entries_, {}, &Entry::last_use);
    for (Entry &entry : entries_) {
        if (enough() || round_ - entry.last_use < cold_after) {
            break;
        }
        demote(entry, node, enough);
    }
}

void Balancer::promote_wanted() {
    starved_ = false;
    for (Entry &entry : entries_) {
        entry.wanted = entry.wanted && round_ - entry.last_cpu_use < search_every;
        if (const auto pages = entry.wanted ? entry.pages.lock() : nullptr) {
            entry.wanted = entry.may_be_slow = !move(*pages, slow_, nodes_.fast(pages->home()),
                                                     [&] { return pages.use_count() == 1; });
            starved_ = starved_ || entry.wanted;
        }
    }
}

} // namespace het::core::tiers
