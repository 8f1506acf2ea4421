// SPDX-License-Identifier: MIT
#include "memory/validity.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace het::core {
namespace {

constexpr std::uint64_t bit(MemoryId memory) { return std::uint64_t{1} << memory; }

/// Of elements that nothing has written yet.
constexpr std::uint64_t everywhere = ~std::uint64_t{0};

/// Joins each gap to one that ends just above it.
void join_upwards(std::vector<Validity::Gap> &gaps) {
    std::ranges::sort(gaps, {},
                      [](const auto &gap) { return std::pair(gap.rect.col, gap.rect.row); });
    std::size_t last = 0;
    for (const auto &gap : gaps | std::views::drop(1)) {
        if (auto &above = gaps[last];
            above.source == gap.source && above.rect.col == gap.rect.col &&
            above.rect.cols == gap.rect.cols && above.rect.row_end() == gap.rect.row) {
            above.rect.rows += gap.rect.rows;
        } else {
            gaps[++last] = gap;
        }
    }
    gaps.resize(last + 1);
    std::ranges::sort(gaps, {},
                      [](const auto &gap) { return std::pair(gap.rect.row, gap.rect.col); });
}

} // namespace

Validity::Validity(const Shape &shape, bool zeroed)
    : cells_(shape.rows, shape.cols, {zeroed ? everywhere : bit(host_memory), {}}) {}

std::uint64_t Validity::Cell::lost_holders() const {
    std::uint64_t result = 0;
    for (const auto &[memory, arrival] : coming) {
        result |= arrival->lost ? bit(memory) : 0;
    }
    return result;
}

std::uint64_t Validity::Cell::sound_holders() const {
    const auto sound = holders & ~lost_holders();
    return sound != 0 ? sound : holders;
}

bool Validity::holds(const Rect &rect, MemoryId memory) const {
    bool all = true;
    cells_.visit(rect, [&](const Rect &, const Cell &cell) {
        all = all && (cell.sound_holders() & bit(memory)) != 0;
    });
    return all;
}

bool Validity::each_at_home(const Rect &rect, bool alone) const {
    bool all = true;
    cells_.visit(rect, [&](const Rect &, const Cell &cell) {
        all = all && (alone ? cell.holders : cell.holders & bit(host_memory)) == bit(host_memory) &&
              std::ranges::all_of(cell.coming, [](const auto &entry) {
                  return entry.first != host_memory || (entry.second->done && !entry.second->lost);
              });
    });
    return all;
}

bool Validity::any_untouched(const Rect &rect) const {
    bool any = false;
    cells_.visit(rect,
                 [&](const Rect &, const Cell &cell) { any = any || cell.holders == everywhere; });
    return any;
}

void Validity::dropped(const Rect &rect, MemoryId memory) {
    cells_.update(rect, [&](Cell &cell) {
        if (cell.holders != everywhere) {
            cell.holders &= ~bit(memory);
            std::erase_if(cell.coming, [&](const auto &entry) {
                return entry.first == memory || (entry.second->done && !entry.second->lost);
            });
        }
    });
}

std::vector<Validity::Gap> Validity::missing(const Rect &rect, MemoryId memory,
                                             MemoryId preferred) const {
    std::vector<Gap> gaps;
    cells_.visit(rect, [&](const Rect &piece, const Cell &cell) {
        const auto holders = cell.sound_holders();
        if ((holders & bit(memory)) != 0) {
            return;
        }
        const auto source = (holders & bit(preferred)) != 0
                                ? preferred
                                : static_cast<MemoryId>(std::countr_zero(holders));
        if (!gaps.empty()) {
            auto &last = gaps.back();
            if (last.source == source && last.rect.row == piece.row &&
                last.rect.col_end() == piece.col) {
                last.rect.cols += piece.cols;
                return;
            }
        }
        gaps.push_back({piece, source});
    });
    if (gaps.size() > 1) {
        join_upwards(gaps);
    }
    return gaps;
}

void Validity::arrivals(const Rect &rect, MemoryId memory,
                        std::vector<std::shared_ptr<CommandStatus>> &into) const {
    cells_.visit(rect, [&](const Rect &, const Cell &cell) {
        for (const auto &[where, arrival] : cell.coming) {
            if (where == memory && (!arrival->done || arrival->lost) &&
                (into.empty() || into.back() != arrival)) {
                into.push_back(arrival);
            }
        }
    });
}

void Validity::forget_arrivals() {
    if (!cells_.pruning_due()) {
        return;
    }
    cells_.prune([](Cell &cell) {
        std::erase_if(cell.coming,
                      [](const auto &entry) { return entry.second->done && !entry.second->lost; });
        return cell.coming.size();
    });
}

void Validity::copied(const Rect &rect, MemoryId memory,
                      const std::shared_ptr<CommandStatus> &arrival) {
    forget_arrivals();
    cells_.update(rect, [&](Cell &cell) {
        const auto sound = cell.sound_holders();
        cell.holders = sound | bit(memory);
        std::erase_if(cell.coming, [&](const auto &entry) {
            return entry.second->done && (!entry.second->lost || (sound & bit(entry.first)) == 0);
        });
        cell.coming.emplace_back(memory, arrival);
    });
}

void Validity::written(const Rect &rect, MemoryId memory,
                       const std::shared_ptr<CommandStatus> &arrival) {
    forget_arrivals();
    cells_.update(rect, [&](Cell &cell) {
        cell.holders = bit(memory);
        cell.coming.clear();
        if (arrival) {
            cell.coming.emplace_back(memory, arrival);
        }
    });
}

} // namespace het::core
