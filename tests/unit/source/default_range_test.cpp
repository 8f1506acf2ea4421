// SPDX-License-Identifier: MIT
#include "unit/source/source_job.hpp"

namespace het::test {
namespace {

using testing::ElementsAre;

class DefaultRange : public SourceJob {
protected:
    std::vector<std::uint64_t> range_of(const std::string &body, const View<int> &x,
                                        const View<int> &y, const Range &group = {}) {
        const Inference found =
            context.infer(kernel_of(body), {.range = Range::inferred(), .group = group}, 40, x, y);
        return {found.range, found.range + found.dims};
    }
    std::vector<std::uint64_t> range_of(const std::string &body, const Range &group = {}) {
        return range_of(body, matrix, matrix, group);
    }

    Buffer<int> matrix{context, 24, 40};
    Buffer<int> vector{context, 960};
};

TEST_F(DefaultRange, GoesOnceThroughTheOutput) {
    EXPECT_THAT(range_of("y[i] = 1;"), ElementsAre(960));
    EXPECT_THAT(range_of("((global int4 *)y)[i] = 1;"), ElementsAre(240));
    EXPECT_THAT(range_of("y[get_global_size(0) - 1 - i] = 1;"), ElementsAre(960));
    EXPECT_THAT(range_of("for (int c = 0; c < n; ++c) y[i * n + c] = 1;"), ElementsAre(24));
    EXPECT_THAT(range_of("for (int r = 0; r < 24; ++r) y[r * n + i] = 1;"), ElementsAre(40));
    EXPECT_THAT(range_of("y[0] = 1;"), ElementsAre(1));
    EXPECT_THAT(range_of("y[i] = x[i];", vector, vector.tile(0, 0, 1, 7)), ElementsAre(7));
}

TEST_F(DefaultRange, HasTheDimensionsThatTheKernelUses) {
    EXPECT_THAT(range_of("y[j * n + i] = 1;"), ElementsAre(40, 24));
    EXPECT_THAT(range_of("y[i * n + j] = 1;"), ElementsAre(24, 40));
    EXPECT_THAT(range_of("y[j * get_global_size(0) + i] = 1;"), ElementsAre(40, 24));
    EXPECT_THAT(range_of("y[j * n + i] = 1;", vector, vector), ElementsAre(40, 24));
    EXPECT_THAT(range_of("y[j * n + i] = 1;", vector, matrix.tile(2, 3, 5, 7)), ElementsAre(7, 5));
    EXPECT_THAT(range_of("y[(get_global_id(2) * 6 + j) * n + i] = 1;"), ElementsAre(40, 6, 4));
}

TEST_F(DefaultRange, CountsWholeGroups) {
    EXPECT_THAT(range_of("if (get_local_id(0) == 0) y[get_group_id(0)] = 1;", 8),
                ElementsAre(7680));
    EXPECT_THAT(range_of("y[j * n + i] = get_local_id(0);", {8, 4}), ElementsAre(40, 24));
    EXPECT_THAT(range_of("y[j * n + i] = get_local_id(0);"), ElementsAre(40, 24));
}

TEST_F(DefaultRange, FollowsTheInputIfTheOutputIsIndexedByData) {
    EXPECT_THAT(range_of("atomic_inc(y + x[i]);", vector, matrix.tile(0, 0, 1, 16)),
                ElementsAre(960));
}

TEST_F(DefaultRange, IsAskedForWhereItIsNotClear) {
    const auto asks = [](const char *why) {
        return fails_with(EINVAL, std::string("k needs a range: ") + why);
    };
    EXPECT_THAT([&] { range_of("y[i + 1] = 1;"); },
                asks("with 960 work-items it would go outside 'y'"));
    EXPECT_THAT([&] { range_of("y[i] = x[2 * i];"); },
                asks("with 960 work-items it would go outside 'x'"));
    EXPECT_THAT([&] { range_of("y[i * i] = 1;"); }, asks("it doesn't go through"));
    EXPECT_THAT([&] { range_of("y[get_group_id(0)] = 1;"); },
                asks("what it touches depends on the size"));
    EXPECT_THAT([&] { range_of("y[i] = 1;", vector, matrix.tile(0, 0, 4, 4)); },
                asks("it takes 'y' for a vector"));
}

} // namespace
} // namespace het::test
