// SPDX-License-Identifier: MIT
// Functors' accesses against their footprints. tests/engines has the same on real devices.
#include "engines/access_check.hpp"
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

class Footprints : public GraphTest {
protected:
    Kernel<In<int>, Out<int>> blur = cpu_kernel("blur", [](Item i, In<int> x, Out<int> y) {
        y[i] = i == 0 || i == x.size() - 1 ? 0 : x[i - 1] + x[i + 1];
    });
};

TEST(Sample, ItsPartsMakeUpTheSliceAndHaveItsEndsAndItsMiddle) {
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
    for (int round = 0; round < 300; ++round) {
        core::Slice slice{.dims = 1 + static_cast<unsigned>(random() % 3)};
        for (unsigned dim = 0; dim < slice.dims; ++dim) {
            slice.group[dim] = 1 + (random() % 3);
            slice.begin[dim] = slice.group[dim] * (random() % 2);
            slice.range[dim] = slice.end[dim] = slice.begin[dim] + 1 + (random() % 9);
        }
        std::map<core::Extent, bool> items;
        std::uint64_t checked_groups = 0;
        core::cut_out_sample(slice, [&](const core::Slice &part, bool checked) {
            checked_groups += checked ? part.groups(0) * part.groups(1) * part.groups(2) : 0;
            for (std::uint64_t at = 0; at < part.items(); ++at) {
                const core::Extent item{part.begin[0] + (at % part.size(0)),
                                        part.begin[1] + (at / part.size(0) % part.size(1)),
                                        part.begin[2] + (at / part.size(0) / part.size(1))};
                EXPECT_TRUE(items.emplace(item, checked).second);
            }
        });
        core::Extent middle{};
        for (unsigned dim = 0; dim < 3; ++dim) {
            middle.at(dim) = slice.begin[dim] + (slice.groups(dim) / 2 * slice.group[dim]);
        }
        EXPECT_EQ(items.size(), slice.items());
        EXPECT_TRUE(items.begin()->second && items.rbegin()->second && items.at(middle));
        EXPECT_LE(checked_groups, 4);
    }
}

TEST_F(Footprints, AMissingHaloFailsEachJobOnEachDevice) {
    for (const char *where : everywhere) {
        for (const std::size_t n : {5, 100, 70'000}) {
            const Buffer<int> x(context(), n);
            const Buffer<int> y(context(), n);
            for (int round = 0; round < 6; ++round) {
                EXPECT_THAT(
                    [&] { context().submit(blur, on(where, n), x.each(), y.each()).wait(); },
                    fails_with(EFAULT, "argument 1"));
                EXPECT_EQ(result_of(context().submit(blur, on(where, n), x.each(1, 1), y.each())),
                          0);
            }
        }
    }
}

TEST_F(Footprints, AlsoInAReplayThatIsOneLaunch) {
    first->fuses = true;
    Buffer<int> x(context(), 100);
    const Buffer<int> y(context(), 100);

    const Graph graph(context(), [&] {
        context().submit(increment, on("model0", 100), x.each());
        context().submit(blur, on("model0", 100), x.each(), y.each());
    });
    for (int round = 0; round < 3; ++round) {
        std::ranges::fill(x.write(), 0);
        EXPECT_THAT([&] { graph.replay().wait(); }, fails_with(EFAULT, "blur"));
    }
    EXPECT_EQ(graph.info().launches, 1);
}

TEST_F(Footprints, EachAxisAndTheViewAreBounds) {
    const auto read = cpu_kernel("read", [](Item i, int down, int right, In<int> x, Out<int> y) {
        y(i.y, i.x) = i.x % 9 == 0 || i.y % 9 == 0 ? 0 : x(i.y + down, i.x + right);
    });
    const Buffer<int> x(context(), 30, 30);
    const Buffer<int> y(context(), 10, 10);
    const auto run = [&](int down, int right, het_axis rows, het_axis cols) {
        return result_of(context().submit(read, on("cpu0", {10, 10}), down, right,
                                          x.tile(10, 10, 10, 10).touching(rows, cols), y));
    };
    EXPECT_EQ(run(-1, 0, along(HET_Y), all), EFAULT);
    EXPECT_EQ(run(0, 1, all, along(HET_X)), EFAULT);
    EXPECT_EQ(run(0, 7, all, all), EFAULT);
    EXPECT_EQ(run(1, -1, along(HET_Y, 1, 1), along(HET_X, 1, 1)), 0);
}

TEST_F(Footprints, TakingTheUsualAddressesIsNoAccess) {
    const auto twice = cpu_kernel("twice", [](Part part, In<int> x, Out<int> y) {
        const int *const all = &x[0]; // NOLINT(readability-container-data-pointer)
        std::transform(all + part.begin.x, &x[part.end.x], &y[part.begin.x],
                       [](int value) { return 2 * value; });
    });
    Buffer<int> x(context(), 100);
    const Buffer<int> y(context(), 100);
    std::ranges::fill(x.write(), 3);
    context().submit(twice, 100, x.each(), y.each());
    EXPECT_THAT(y.read(), testing::Each(6));
}

TEST_F(Footprints, TheCheckingModeFindsOneStrayAccessInAnyJob) {
    rig.checks_all = true;
    // The stray access is carried out, so no other work-item may touch that element.
    const auto stray = cpu_kernel("stray", [](Item i, std::size_t at, InOut<int> x) {
        if (i != 0) {
            ++x[i == at ? 0 : i.x];
        }
    });
    const std::size_t n = 200;
    for (const char *where : everywhere) {
        const Buffer<int> x(context(), n);
        for (int round = 0; round < 3; ++round) {
            context().submit(stray, on(where, n), n, x.each()).wait();
        }
        EXPECT_THAT(
            [&] { context().submit(stray, on(where, n), std::size_t{37}, x.each()).wait(); },
            fails_with(EFAULT, "work-item (37, 0, 0) touches row 0, column 0"));
    }
}

TEST_F(Footprints, SizesInBracesAreARange) {
    const auto set = cpu_kernel("set", [](Item i, Out<int> x) { x(i.y, i.x) = 1; });
    const Buffer<int> x(context(), 8, 8);
    context().submit(set, {8, x.rows()}, x);
    EXPECT_THAT(x.read(), testing::Each(1));
    static_assert(!std::is_constructible_v<Job, int, int>);
}

} // namespace
} // namespace het::test
