// SPDX-License-Identifier: MIT
// Rectangles, checked element by element against plain arrays.
#include "graph/arg.hpp"
#include "memory/validity.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace het::core {
namespace {

constexpr std::uint64_t side = 12;
using Grid = std::array<std::array<std::uint64_t, side>, side>;

Rect random_rect(std::mt19937 &random) {
    const std::uint64_t row = random() % side;
    const std::uint64_t col = random() % side;
    return {row, col, 1 + (random() % (side - row)), 1 + (random() % (side - col))};
}

template <class Visit> void each_element(Grid &grid, const Rect &rect, const Visit &visit) {
    for (auto row = rect.row; row < rect.row_end(); ++row) {
        for (auto col = rect.col; col < rect.col_end(); ++col) {
            visit(grid.at(row).at(col));
        }
    }
}

class Seeded : public testing::TestWithParam<unsigned> {
protected:
    std::mt19937 random{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Geometry, Seeded, testing::Range(0U, 5U));

TEST_P(Seeded, ARegionMapHoldsWhatAnArrayWould) {
    RegionMap<std::uint64_t> map(side, side);
    Grid grid{};
    for (int step = 0; step < 300; ++step) {
        const auto change = [by = random() % 3](std::uint64_t &cell) {
            cell = ((cell * by) + 1) % 3;
        };
        const Rect changed = random_rect(random);
        map.update(changed, change);
        each_element(grid, changed, change);

        const Rect seen = random_rect(random);
        std::uint64_t area = 0;
        map.visit(seen, [&](const Rect &piece, std::uint64_t value) {
            ASSERT_EQ(intersection(piece, seen), piece);
            each_element(grid, piece, [&](std::uint64_t cell) { ASSERT_EQ(cell, value); });
            area += piece.area();
        });
        ASSERT_EQ(area, seen.area());
    }
    map.update({0, 0, side, side}, [](std::uint64_t &cell) { cell = 7; });
    int pieces = 0;
    map.visit({0, 0, side, side}, [&](const Rect &, std::uint64_t) { ++pieces; });
    EXPECT_EQ(pieces, 1);
}

TEST_P(Seeded, GapsAreExactlyWhatAMemoryLacks) {
    Validity validity({HET_U8, 1, side, side}, false);
    Grid holders{};
    each_element(holders, {0, 0, side, side}, [](std::uint64_t &bits) { bits = 1; });
    for (int step = 0; step < 300; ++step) {
        const Rect rect = random_rect(random);
        const MemoryId memory = random() % 3;
        if (random() % 3 == 0) {
            validity.written(rect, memory, nullptr);
            each_element(holders, rect, [&](std::uint64_t &bits) { bits = 1U << memory; });
            continue;
        }
        for (const auto &gap : validity.missing(rect, memory)) {
            ASSERT_EQ(intersection(gap.rect, rect), gap.rect);
            validity.copied(gap.rect, memory, std::make_shared<CommandStatus>());
            each_element(holders, gap.rect, [&](std::uint64_t &bits) {
                ASSERT_EQ(bits & (1U << memory), 0U);
                ASSERT_NE(bits & (1U << gap.source), 0U);
                bits |= 1U << memory;
            });
        }
        each_element(holders, rect,
                     [&](std::uint64_t bits) { ASSERT_NE(bits & (1U << memory), 0U); });
    }
}

TEST(Validity, ATileIsOneGapHoweverItsNeighboursCutItsRows) {
    Validity validity({HET_U8, 1, side, side}, false);
    validity.written({2, 0, 3, 4}, 1, nullptr);
    validity.written({6, 0, 1, 2}, 1, nullptr);
    const auto gaps = validity.missing({0, 4, side, 8}, 1);
    ASSERT_EQ(gaps.size(), 1U);
    EXPECT_EQ(gaps[0].rect, (Rect{0, 4, side, 8}));
}

TEST(Validity, ACopyThatFailedIsMissingAgain) {
    Validity validity({HET_U8, 1, 1, 8}, false);
    const auto copy = std::make_shared<CommandStatus>();
    validity.copied({0, 0, 1, 8}, 1, copy);
    EXPECT_TRUE(validity.missing({0, 0, 1, 8}, 1).empty());
    *copy = {.done = true, .lost = true};
    EXPECT_EQ(validity.missing({0, 0, 1, 8}, 1).size(), 1U);
}

TEST_P(Seeded, AFlatFootprintIsTheRunWithItsHalo) {
    const auto buffer = std::make_shared<Buffer>(Shape{HET_U8, 1, side, side});
    for (int step = 0; step < 300; ++step) {
        Arg arg{
            .kind = HET_ARG_BUFFER, .flat = true, .buffer = buffer, .view = random_rect(random)};
        arg.footprint.cols = {.dim = HET_X,
                              .halo = static_cast<std::uint32_t>(random() % 4),
                              .step = 1 + (random() % 3)};
        const std::uint64_t begin = random() % 40;
        const std::uint64_t end = begin + 1 + (random() % 40);
        std::multiset<std::uint64_t> found;
        for (const Rect &rect :
             touched(arg, {.range = {80, 1, 1}, .begin = {begin, 0, 0}, .end = {end, 1, 1}})) {
            for (std::uint64_t index = 0; index < rect.area(); ++index) {
                found.insert(((rect.row - arg.view.row + (index / rect.cols)) * arg.view.cols) +
                             rect.col - arg.view.col + (index % rect.cols));
            }
        }
        std::multiset<std::uint64_t> wanted;
        const het_axis &axis = arg.footprint.cols;
        for (std::uint64_t index = 0; index < arg.view.area(); ++index) {
            if (index + axis.halo >= begin * axis.step && index < (end * axis.step) + axis.halo) {
                wanted.insert(index);
            }
        }
        ASSERT_EQ(found, wanted);
    }
}

TEST(Footprint, AHugeStepDoesNotWrap) {
    Arg arg{.kind = HET_ARG_BUFFER,
            .buffer = std::make_shared<Buffer>(Shape{HET_U8, 1, 1, 100}),
            .view = {0, 0, 1, 100}};
    arg.footprint.cols = {.dim = HET_X, .step = std::uint64_t{1} << 63U};
    EXPECT_EQ(touched_bytes(arg, {.range = {2, 1, 1}, .end = {2, 1, 1}}), 100U);
}

} // namespace
} // namespace het::core
