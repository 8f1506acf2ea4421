// SPDX-License-Identifier: MIT
#include "memory/validity.hpp"

#include <bit>

namespace het::core {
namespace {

constexpr std::uint64_t bit(MemoryId memory) { return std::uint64_t{1} << memory; }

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
    : cells_(shape.rows, shape.cols, {zeroed ? ~std::uint64_t{0} : bit(host_memory), {}}) {}

std::uint64_t Validity::Cell::sound_holders() const {
    auto result = holders;
    for (const auto &[memory, arrival] : coming) {
        if (arrival->lost) {
            result &= ~bit(memory);
        }
    }
    return result;
}

std::vector<Validity::Gap> Validity::missing(const Rect &rect, MemoryId memory) const {
    std::vector<Gap> gaps;
    cells_.visit(rect, [&](const Rect &piece, const Cell &cell) {
        // Never zero: the last writer's memory is not a copy, so it can't be lost.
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
            if (where == memory && !arrival->done && (into.empty() || into.back() != arrival)) {
                into.push_back(arrival);
            }
        }
    });
}

void Validity::copied(const Rect &rect, MemoryId memory, const std::shared_ptr<Arrival> &arrival) {
    cells_.update(rect, [&](Cell &cell) {
        cell.holders = cell.sound_holders() | bit(memory);
        std::erase_if(cell.coming, [](const auto &entry) { return entry.second->done; });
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
