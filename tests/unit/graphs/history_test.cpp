// SPDX-License-Identifier: MIT
// A buffer's books follow its unfinished jobs, and not all that it has ever had.
#include "api/boundary.hpp"
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

class PastJobs : public GraphTest {
protected:
    static constexpr std::size_t side = 128;

    /// For a context that is idle.
    static std::size_t entries_of(const Buffer<int> &buffer) {
        const core::Buffer &books = *buffer.get()->buffer;
        std::size_t count = books.deferred_reads.size();
        books.users.visit(books.shape().whole(), [&](const core::Rect &, const core::Users &users) {
            count += 1 + users.readers.size();
        });
        return count;
    }

    View<int> crop_of(const Buffer<int> &image) {
        return image.tile(random() % (side - 30), random() % (side - 30), 30, 30);
    }

    Kernel<InOut<int>> add_to_all =
        cpu_kernel("add_to_all", [](Item i, InOut<int> x) { ++x(i.y, i.x); });
    Kernel<In<int>, Out<int>> corner =
        cpu_kernel("corner", [](Item, In<int> from, Out<int> to) { to[0] = from(0, 0); });
    std::mt19937 random{1}; // NOLINT(bugprone-random-generator-seed)
};

TEST_F(PastJobs, CropsThatWereOnlyReadAreForgotten) {
    const Buffer<int> image(context(), side, side);
    const Buffer<int> out(context(), 1);
    for (int job = 0; job < 1000; ++job) {
        context().submit(corner, {}, crop_of(image), out).wait();
    }
    EXPECT_LT(entries_of(image), 100);
}

TEST_F(PastJobs, SoAreCropsThatWereWritten) {
    const Buffer<int> image(context(), side, side);
    for (int job = 0; job < 1000; ++job) {
        context().submit(add_to_all, on("cpu0", {30, 30}), crop_of(image)).wait();
    }
    EXPECT_LT(entries_of(image), 1000);
}

TEST_F(PastJobs, PendingReadsTakeAnEntryEachAndStillHoldBackAWriter) {
    constexpr std::size_t reads = 300;
    const Buffer<int> image(context(), side, side);
    const Buffer<int> seen(context(), reads);
    Gate gate(context(), seen);
    for (std::size_t job = 0; job < reads; ++job) {
        context().submit(corner, {}, crop_of(image), seen.tile(0, job, 1, 1));
    }
    EXPECT_LT(entries_of(image), 5 * reads);
    for (const std::size_t top : {std::size_t{0}, side / 2}) {
        context().submit(add_to_all, {side, side / 2}, image.tile(top, 0, side / 2, side));
    }
    EXPECT_FALSE(image.fetch().wait_for(std::chrono::milliseconds(20)));
    gate.open();
    EXPECT_THAT(seen.read(), testing::Each(0));
    EXPECT_THAT(image.read(), testing::Each(1));
}

TEST_F(PastJobs, AFailureOutlastsTheJobsAroundIt) {
    const Buffer<int> x(context(), 4000);
    const auto fail = cpu_kernel("fail", [](Item, InOut<int>) { throw Error(EDOM, "no"); });
    EXPECT_EQ(result_of(context().submit(fail, {}, x.tile(0, 0, 1, 1))), EDOM);
    for (std::size_t index = 1; index < x.size(); ++index) {
        context().submit(increment, {}, x.tile(0, index, 1, 1)).wait();
    }
    EXPECT_LT(entries_of(x), 1100);
    EXPECT_THAT([&] { x.read(); }, fails_with(EDOM));
}

/// A number that counts how often it is compared.
struct Counted {
    std::size_t value = 0;
    std::size_t *comparisons = nullptr;

    bool operator==(const Counted &other) const {
        ++*comparisons;
        return value == other.value;
    }
};

TEST(RegionMapCost, RowsAndThenColumnsTakeAFewComparisonsForEachCell) {
    constexpr std::size_t n = 100;
    std::size_t comparisons = 0;
    core::RegionMap<Counted> map(n, n, {0, &comparisons});
    for (std::size_t row = 0; row < n; ++row) {
        map.update({row, 0, 1, n}, [&](Counted &cell) { cell.value = row; });
    }
    for (std::size_t col = 0; col < n; ++col) {
        map.update({0, col, n, 1}, [&](Counted &cell) { cell.value = n + col; });
    }
    EXPECT_LT(comparisons, 8 * n * n);
    std::size_t cells = 0;
    map.visit({0, 0, n, n}, [&](const core::Rect &, const Counted &) { ++cells; });
    EXPECT_EQ(cells, n);
}

} // namespace
} // namespace het::test
