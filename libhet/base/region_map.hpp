// SPDX-License-Identifier: MIT
#pragma once

#include "base/recycler.hpp"
#include "base/shape.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace het::core {

/// A value for each element of a matrix, stored as bands of rows that are cut into runs of columns.
/// Neighbours that become equal are joined, so its size follows the number of distinct tiles.
template <class Cell> class RegionMap {
public:
    RegionMap(std::uint64_t rows, std::uint64_t cols, Cell initial = {})
        : rows_(rows), cols_(cols) {
        bands_[0].emplace(0, std::move(initial));
    }

    /// Calls `see(piece, cell)` for pieces that cover `rect` exactly, row by row.
    template <class See> void visit(const Rect &rect, const See &see) const {
        if (rect.empty()) {
            return;
        }
        walk(bands_, rect.row, rect.row_end(), [&](auto row, auto rows, const Band &band) {
            walk(band, rect.col, rect.col_end(), [&](auto col, auto cols, const Cell &cell) {
                ++work_;
                see(Rect{row, col, rows, cols}, cell);
            });
        });
    }

    /// Calls `change(cell)` for cells that cover `rect` exactly.
    template <class Change> void update(const Rect &rect, const Change &change) {
        if (rect.empty()) {
            return;
        }
        edit(bands_, rect.row, rect.row_end(), rows_,
             [&](Band &band) { edit(band, rect.col, rect.col_end(), cols_, change); });
    }

    /// The same, but it joins no neighbours, which is quicker. Returns how many cells there were.
    template <class Change> std::size_t each(const Rect &rect, const Change &change) {
        std::size_t count = 0;
        if (!rect.empty()) {
            cover(bands_, rect.row, rect.row_end(), rows_, [&](Band &band) {
                cover(band, rect.col, rect.col_end(), cols_, [&](Cell &cell) {
                    change(cell);
                    ++count;
                });
            });
        }
        work_ += count;
        return count;
    }

    /// Whether `rect`, which isn't empty, lies in more than `count` bands.
    [[nodiscard]] bool spans_more_bands(const Rect &rect, std::size_t count) const {
        auto band = bands_.upper_bound(rect.row);
        for (; count > 0 && band != bands_.end() && band->first < rect.row_end(); ++band) {
            --count;
        }
        return count == 0;
    }

    /// Whether the map has been used enough since the last prune() to pay for another.
    [[nodiscard]] bool pruning_due() const { return work_ >= prune_at_; }

    /// Calls `forget(cell)` for all cells, and joins those that have become equal. It returns how
    /// many entries the cell has left.
    template <class Forget> void prune(const Forget &forget) {
        std::size_t left = 0;
        update({0, 0, rows_, cols_}, [&](Cell &cell) { left += forget(cell); });
        for (const auto &[row, band] : bands_) {
            left += band.size();
        }
        work_ = 0;
        prune_at_ = (4 * left) + least_work;
    }

    /// The one cell, or null if there are more.
    [[nodiscard]] const Cell *uniform() const {
        const Band &first = bands_.begin()->second;
        return bands_.size() == 1 && first.size() == 1 ? &first.begin()->second : nullptr;
    }

private:
    /// Each entry reaches from its key to the next one.
    struct Band : std::map<std::uint64_t, Cell, std::less<>,
                           recycler::Allocator<std::pair<const std::uint64_t, Cell>>> {
        /// Where it last differed from another band. A comparison starts there, so that a sweep
        /// over the columns doesn't compare the same equal cells again for each column.
        mutable std::uint64_t differed_at = 0;

        bool operator==(const Band &other) const {
            if (this->size() != other.size()) {
                return false;
            }
            const auto mine = this->lower_bound(differed_at);
            const auto theirs = other.lower_bound(differed_at);
            const auto same = [&](auto first, auto last, auto other_first, auto other_last) {
                const auto [at, other_at] = std::mismatch(first, last, other_first, other_last);
                differed_at = at != last ? at->first : differed_at;
                return at == last && other_at == other_last;
            };
            return same(mine, this->end(), theirs, other.end()) &&
                   same(this->begin(), mine, other.begin(), theirs);
        }
    };

    static constexpr std::size_t least_work = 1024;

    template <class Map, class See>
    static void walk(const Map &map, std::uint64_t from, std::uint64_t to, const See &see) {
        for (auto it = std::prev(map.upper_bound(from)); from < to;) {
            const auto &value = it->second;
            const auto end = ++it == map.end() ? to : std::min(to, it->first);
            see(from, end - from, value);
            from = end;
        }
    }

    /// The entry that starts at `at`, made by cutting one if need be.
    template <class Map> static auto cut(Map &map, std::uint64_t at) {
        // A sweep through a buffer always cuts the last entry.
        if (const auto last = std::prev(map.end()); last->first <= at) {
            return last->first == at ? last : map.emplace_hint(map.end(), at, last->second);
        }
        const auto next = map.lower_bound(at);
        return next != map.end() && next->first == at
                   ? next
                   : map.emplace_hint(next, at, std::prev(next)->second);
    }

    template <class Map, class Change>
    static void cover(Map &map, std::uint64_t from, std::uint64_t to, std::uint64_t limit,
                      const Change &change) {
        // Stepping past a map's last entry is slow.
        const auto after = [&](auto entry) {
            return map.size() == 1 || entry == std::prev(map.end()) ? map.end() : ++entry;
        };
        for (auto it = from == 0 ? map.begin() : cut(map, from); from < to;) {
            const auto next = after(it);
            from = next == map.end() ? limit : next->first;
            if (from > to) {
                map.emplace_hint(next, to, it->second);
            }
            change(it->second);
            it = next;
        }
    }

    template <class Map, class Change>
    void edit(Map &map, std::uint64_t from, std::uint64_t to, std::uint64_t limit,
              const Change &change) {
        auto it = cut(map, from);
        const auto last = to == limit ? map.end() : cut(map, to);
        const auto join = [&](auto entry) {
            const bool same = entry != map.begin() && std::prev(entry)->second == entry->second;
            return same ? map.erase(entry) : std::next(entry);
        };
        while (it != last) {
            ++work_;
            change(it->second);
            it = join(it);
        }
        if (last != map.end()) {
            join(last);
        }
    }

    std::uint64_t rows_, cols_;
    std::map<std::uint64_t, Band> bands_;
    mutable std::size_t work_ = 0; ///< cells visited since the last pruning
    std::size_t prune_at_ = least_work;
};

} // namespace het::core
