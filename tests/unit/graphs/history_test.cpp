// SPDX-License-Identifier: MIT
// A buffer's books follow its unfinished jobs, and not all that it has ever had.
#include "api/boundary.hpp"
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

class PastJobs : public GraphTest {
protected:
    static constexpr std::size_t side = 128;

    /// While no thread submits.
    static std::size_t entries_of(const Buffer<int> &buffer) {
        return buffer.get()->buffer->users.size();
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

TEST_F(PastJobs, PendingSweepsOverRowsAndColumnsTakeAnEntryForEachJob) {
    constexpr int sweeps = 4;
    const auto step = cpu_kernel(
        "step", [](Item i, int term, InOut<int> x) { x(i.y, i.x) = (2 * x(i.y, i.x)) + term; });
    const Buffer<int> x(context(), side, side);
    Gate gate(context(), x);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
        for (std::size_t line = 0; line < side; ++line) {
            sweep % 2 == 0 ? context().submit(step, {side, 1}, sweep, x.tile(line, 0, 1, side))
                           : context().submit(step, {1, side}, sweep, x.tile(0, line, side, 1));
        }
    }
    EXPECT_LE(entries_of(x), sweeps * side);
    gate.open();
    EXPECT_THAT(x.read(), testing::Each((((((0 * 2) + 1) * 2) + 2) * 2) + 3));
}

/// Runs of 50 rows in order and of 50 random columns take turns. Each may lack its first elements.
het_rect line_for(std::size_t job, std::size_t n, std::mt19937 &random) {
    const std::size_t skip = random() % 3;
    return job / 50 % 2 == 0 ? het_rect{job % n, skip, 1, n - skip}
                             : het_rect{skip, random() % n, n - skip, 1};
}

constexpr int spoiled = -1;

int after_adding(int value, bool works) { return works ? value + 1 : spoiled; }

/// Of a square buffer, with `spoiled` for each element that can't be read.
std::vector<int> values_of(const Buffer<int> &x, std::size_t n) {
    std::vector<int> values(n * n, spoiled);
    for (std::size_t at = 0; at < values.size(); ++at) {
        if (const het_rect one{at / n, at % n, 1, 1};
            het_buffer_acquire(x.get(), &one, HET_READ) == 0) {
            values[at] = static_cast<int *>(het_buffer_data(x.get()))[at];
        }
    }
    return values;
}

/// Each job adds 1 to a row or a column, sets it to 0, reads it, or fails.
TEST_F(PastJobs, RandomLinesWithFailuresGiveTheSerialResult) {
    constexpr std::size_t n = 48;
    const auto zero = cpu_kernel("zero", [](Item i, Out<int> x) { x(i.y, i.x) = 0; });
    const auto fail = cpu_kernel("fail", [](Item, InOut<int>) { throw Error(EDOM, "no"); });
    const Buffer<int> x(context(), n, n);
    const Buffer<int> held(context(), 1);
    std::vector<int> wanted(n * n);
    const auto each_of = [&](const het_rect &rect, const std::function<void(int &)> &body) {
        for (std::size_t at = 0; at < rect.rows * rect.cols; ++at) {
            body(wanted[((rect.row + (at / rect.cols)) * n) + rect.col + (at % rect.cols)]);
        }
    };
    for (int burst = 0; burst < 12; ++burst) {
        Gate gate(context(), held);
        const Buffer<int> corners(context(), 200);
        std::vector<std::pair<Event, int>> reads;
        for (std::size_t job = 0; job < corners.size(); ++job) {
            const het_rect rect = line_for(job, n, random);
            const View<int> view = x.tile(rect.row, rect.col, rect.rows, rect.cols);
            const Job how{.range = {rect.cols, rect.rows}, .after = {gate.event().get()}};
            bool clean = true;
            each_of(rect, [&](int value) { clean = clean && value != spoiled; });
            const auto kind = random() % 200;
            const bool fails = kind == 199 && burst % 3 == 0;
            if (kind < 60) {
                context().submit(zero, how, view);
                each_of(rect, [](int &value) { value = 0; });
            } else if (kind < 100) {
                reads.emplace_back(context().submit(corner, {.after = how.after}, view,
                                                    corners.tile(0, job, 1, 1)),
                                   clean ? 0 : ECANCELED);
            } else {
                context().submit(fails ? fail : add_to_all, how, view);
                each_of(rect, [&](int &value) { value = after_adding(value, clean && !fails); });
            }
        }
        gate.open();
        for (const auto &[event, result] : reads) {
            EXPECT_EQ(result_of(event), result);
        }
        ASSERT_EQ(values_of(x, n), wanted) << "burst " << burst;
        if (burst % 3 == 1) {
            context().submit(zero, {n, n}, x);
            std::ranges::fill(wanted, 0);
        }
    }
    het_context_wait(context().get());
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
