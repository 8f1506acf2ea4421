// SPDX-License-Identifier: MIT
// Data, order and failures, on each engine.
#include "engines/framed.hpp"

namespace het::test {
namespace {

using testing::Each;

std::uint64_t bytes_moved(const Event &event) { return event.shares().at(0).bytes_moved; }

TEST_P(Engine, AJobSaysWhereItRan) {
    const Buffer<float> x(context(), 100);
    const Buffer<float> y(context(), 100);
    const auto shares = axpy(context(), 1, x, y, here()).shares();
    ASSERT_EQ(shares.size(), 1U);
    EXPECT_STREQ(shares[0].device, device().info().name);
    EXPECT_STREQ(shares[0].engine, GetParam().engine);
    EXPECT_EQ(shares[0].share, 1);
    EXPECT_GT(shares[0].seconds, 0);
}

TEST_P(Engine, NewBuffersAreZeroEvenWhereOthersWere) {
    for (int round = 0; round < 3; ++round) {
        Buffer<float> ones(context(), 50'000);
        const Buffer<float> y(context(), ones.size());
        std::ranges::fill(ones.write(), 1);
        // A job with a deadline isn't cut into slices, which would also bring their results back.
        Job whole = here();
        whole.deadline_s = 60;
        EXPECT_EQ(bytes_moved(axpy(context(), 7, ones, y, whole)),
                  GetParam().discrete ? ones.size() * 4 : 0);
        EXPECT_THAT(y.read(), Each(7));
    }
}

TEST_P(Engine, AChainMovesItsInputsOnce) {
    std::vector<double> xs(1000, 1);
    std::vector<double> ys(1000, 5);
    const Buffer x(context(), xs);
    const Buffer y(context(), ys);
    std::vector<Event> chain(50);
    for (Event &event : chain) {
        event = axpy(context(), 1, x, y, here());
    }
    std::uint64_t moved = 0;
    for (const Event &event : chain) {
        moved += bytes_moved(event);
    }
    EXPECT_EQ(moved, GetParam().discrete ? 16'000 : 0);
    EXPECT_THAT(y.read(), Each(55));
}

TEST_P(Engine, OnlyWhatTheHostChangedIsMovedAgain) {
    Buffer<float> x(context(), 20, 30);
    const Buffer<float> y(context(), 20, 30);
    std::ranges::fill(x.write(), 1);
    axpy(context(), 1, x, y, here());
    const het_rect corner{2, 3, 1, 2};
    check(het_buffer_acquire(x.get(), &corner, HET_WRITE));
    std::fill_n(static_cast<float *>(het_buffer_data(x.get())) + 63, 2, 10);
    EXPECT_EQ(bytes_moved(axpy(context(), 1, x, y, here())), GetParam().discrete ? 8 : 0);
    std::vector<float> wanted(600, 2);
    wanted[63] = wanted[64] = 11;
    EXPECT_EQ(contents(y), wanted);
}

TEST_P(Engine, ReleasingAWrappedBufferLeavesTheResult) {
    // Larger than any staging buffer, and pinned or not.
    for (const std::uint32_t flags : {0U, HET_BUFFER_PINNED}) {
        auto xs = random_values<float>(std::size_t{1301} * 4099, 1);
        std::vector<float> ys(xs.size());
        {
            const Buffer x(context(), xs, 1301, 4099, flags);
            const Buffer y(context(), ys, 1301, 4099, flags);
            axpy(context(), 1, x.tile(0, 0, 1301, 4000), y.tile(0, 0, 1301, 4000), here());
            axpy(context(), 1, x.tile(0, 4000, 1301, 99), y.tile(0, 4000, 1301, 99), here());
        }
        EXPECT_TRUE(xs == ys);
    }
}

TEST_P(Engine, RandomTilesSharedWithTheHostEqualTheSerialRun) {
    constexpr std::size_t n = 24;
    std::mt19937 random(7); // NOLINT(*-random-generator-seed)
    std::array<Framed<double>, 2> data{{{context(), n, n, 1}, {context(), n, n, 2}}};
    const Job on_host{.device = context().device("cpu0")};
    for (int step = 0; step < 150; ++step) {
        const std::size_t rows = 1 + (random() % n);
        const std::size_t cols = 1 + (random() % n);
        const auto place = [&] {
            return std::pair(random() % (n - rows + 1), random() % (n - cols + 1));
        };
        const auto [from_row, from_col] = place();
        const auto [to_row, to_col] = place();
        const std::size_t source = random() % 2;
        auto &from = data.at(source);
        auto &to = data.at(1 - source);
        axpy(context(), 0.125, from.view().tile(from_row, from_col, rows, cols),
             to.view().tile(to_row, to_col, rows, cols), random() % 2 == 0 ? here() : on_host);
        for (std::size_t index = 0; index < rows * cols; ++index) {
            to(to_row + (index / cols), to_col + (index % cols)) +=
                0.125 * from(from_row + (index / cols), from_col + (index % cols));
        }
    }
    EXPECT_TRUE(data[0].is_right(0));
    EXPECT_TRUE(data[1].is_right(0));
}

TEST_P(Engine, AFailureCancelsOnlyWhatDependsOnIt) {
    Buffer<float> a(context(), 8, 16);
    const Buffer<float> other(context(), 8, 8);
    std::ranges::fill(a.write(), -1);
    const auto left = a.tile(0, 0, 8, 8);
    const auto right = a.tile(0, 8, 8, 8);
    const Event failing = potrf(context(), left, here());
    const Event dependent = trsm(context(), left, right.tile(0, 0, 4, 8), {}, here());
    const Event independent =
        axpy(context(), 2, right.tile(4, 0, 4, 8), other.tile(0, 0, 4, 8), here());
    EXPECT_THAT([&] { failing.wait(); }, fails_with(EDOM, "positive definite"));
    EXPECT_THAT([&] { dependent.wait(); }, fails_with(ECANCELED, "positive definite"));
    EXPECT_NO_THROW(independent.wait());
    EXPECT_EQ(other.read()[0], -2);
    EXPECT_THAT([&] { a.read(); }, fails_with(EDOM));

    std::ranges::fill(a.write(), 4);
    potrf(context(), a.tile(0, 0, 1, 1), here());
    EXPECT_EQ(a.read()[0], 2);
}

TEST_P(Engine, EmptyShapesDoNothing) {
    const Buffer<float> a(context(), 0, 5);
    const Buffer<float> b(context(), 5, 0);
    Buffer<float> c(context(), 5, 5);
    std::ranges::fill(c.write(), 1);
    EXPECT_THAT(softmax(context(), a, a, here()).shares(), testing::IsEmpty());
    gemm(context(), b, a, c, {}, here());
    EXPECT_THAT(c.read(), Each(0));
}

} // namespace
} // namespace het::test
