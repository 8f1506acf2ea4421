// SPDX-License-Identifier: MIT
#include "memory/validity.hpp"

#include <bit>

namespace het::core {
namespace {

constexpr std::uint64_t bit(MemoryId memory) { return std::uint64_t{1} << memory; }

/// Of elements that nothing has written yet.
constexpr std::uint64_t everywhere = ~std::uint64_t{0};

/// Joins the last gap to an earlier one that ends just above it.
void join_upwards(std::vector<Validity::Gap> &gaps) {
    const auto last = gaps.back();
    for (auto &gap : gaps) {
        if (gap.source == last.source && gap.rect.col == last.rect.col &&
            gap.rect.cols == last.rect.cols && gap.rect.row_end() == last.rect.row) {
            gap.rect.rows += last.rect.rows;
            gaps.pop_back();
            return;
        }
    }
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

std::vector<Validity::Gap> Validity::missing(const Rect &rect, MemoryId memory) const {
    std::vector<Gap> gaps;
    cells_.visit(rect, [&](const Rect &piece, const Cell &cell) {
        const auto holders = cell.sound_holders();
        if ((holders & bit(memory)) != 0) {
            return;
        }
        const auto source = static_cast<MemoryId>(std::countr_zero(holders));
        if (!gaps.empty()) {
            auto &last = gaps.back();
            if (last.source == source && last.rect.row == piece.row &&
                last.rect.col_end() == piece.col) {
                last.rect.cols += piece.cols;
                return;
            }
            join_upwards(gaps);
        }
        gaps.push_back({piece, source});
    });
    if (!gaps.empty()) {
        join_upwards(gaps);
    }
    return gaps;
}

void Validity::arrivals(const Rect &rect, MemoryId memory,
                        std::vector<std::shared_ptr<Arrival>> &into) const {
    cells_.visit(rect, [&](const Rect &, const Cell &cell) {
        for (const auto &[where, arrival] : cell.coming) {
            if (where == memory && (!arrival->done || arrival->lost) &&
                (into.empty() || into.back() != arrival)) {
                into.push_back(arrival);
            }
        }
    });
}

void Validity::copied(const Rect &rect, MemoryId memory, const std::shared_ptr<Arrival> &arrival) {
    cells_.update(rect, [&](Cell &cell) {
        const auto sound = cell.sound_holders();
        cell.holders = sound | bit(memory);
        std::erase_if(cell.coming, [&](const auto &entry) {
            return entry.second->done && (!entry.second->lost || (sound & bit(entry.first)) == 0);
        });
        cell.coming.emplace_back(memory, arrival);
    });
}

void Validity::written(const Rect &rect, MemoryId memory, const std::shared_ptr<Arrival> &arrival) {
    cells_.update(rect, [&](Cell &cell) {
        cell.holders = bit(memory);
        cell.coming.clear();
        if (arrival) {
            cell.coming.emplace_back(memory, arrival);
        }
    });
}

} // namespace het::core
