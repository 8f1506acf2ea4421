// SPDX-License-Identifier: MIT
// Long built-ins, registered memories, queued launches, and what each costs.
#include "fake_driver.hpp"

#include <numeric>
#include <random>

namespace het::devd {
namespace {

using testing::Each;
using testing::HasSubstr;
using Where = FakeDriver::Where;

/// With the parameter, on PoCL as a device with a memory of its own.
class Launches : public testing::TestWithParam<bool> {
protected:
    static constexpr std::uint64_t n = 600; ///< which a new processor takes for several slices

    void upload(std::uint64_t memory, std::vector<float> values) {
        ASSERT_EQ(driver.alloc({}, memory, n, n), 0);
        ASSERT_EQ(driver.move({}, HET_OP_UPLOAD, memory, values, n), 0);
    }
    std::vector<float> square(std::uint64_t memory) {
        std::vector<float> values(n * n);
        EXPECT_EQ(driver.move({}, HET_OP_DOWNLOAD, memory, values, n), 0);
        return values;
    }
    /// Lower triangular, with small whole numbers and a heavy diagonal.
    static std::vector<float> factor() {
        std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed)
        std::vector<float> values(n * n);
        for (std::size_t row = 0; row < n; ++row) {
            std::generate_n(&values[row * n], row,
                            [&] { return static_cast<float>(random() % 3) - 1; });
            values[(row * n) + row] = 64;
        }
        return values;
    }
    std::uint64_t add(std::uint64_t from, std::uint64_t to) {
        return driver.post({}, HET_OP_LAUNCH, launch_of("axpy", 3), scalar_of(1),
                           view_of(from, 1, n), view_of(to, 1, n));
    }

    Processor processor{{.device = {GetParam() ? "cpu0/opencl" : "cpu0", 1, !GetParam()}}};
    FakeDriver driver{processor};
};

TEST_P(Launches, SyrkAndPotrfInHalvesAreExactAndLeaveTheUpperTriangle) {
    const std::vector<float> lower = factor();
    upload(1, lower);
    upload(2, std::vector<float>(n * n, 3));
    const auto syrk = driver.post({}, HET_OP_LAUNCH, launch_of("syrk", 4), view_of(1, n, n),
                                  view_of(2, n, n), scalar_of(2), scalar_of(-1));
    ASSERT_EQ(driver.wait(syrk), 0) << driver.text;
    std::vector<float> product = square(2);
    for (std::size_t row = 0; row < n; ++row) {
        for (std::size_t col = 0; col < n; ++col) {
            float &found = product[(row * n) + col];
            const float sum =
                std::inner_product(&lower[row * n], &lower[row * n] + n, &lower[col * n], 0.0F);
            ASSERT_EQ(found, col <= row ? (2 * sum) - 3 : 3) << row << ", " << col;
            found = col <= row ? sum : 3;
        }
    }
    upload(3, product);
    ASSERT_EQ(driver.run({}, HET_OP_LAUNCH, launch_of("potrf", 1), view_of(3, n, n)), 0)
        << driver.text;
    const std::vector<float> found = square(3);
    for (std::size_t at = 0; at < found.size(); ++at) {
        ASSERT_NEAR(found[at], at % n <= at / n ? lower[at] : 3, 1e-3) << at;
    }
}

TEST_P(Launches, ADeepGemmIsExactInEveryLayout) {
    constexpr std::uint64_t rows = 100;
    constexpr std::uint64_t cols = 130;
    constexpr std::uint64_t depth = 4500;
    std::vector<float> a = factor();
    std::vector<float> b(a.rbegin(), a.rend());
    a.resize(rows * depth, 1);
    b.resize(depth * cols, -1);
    for (const unsigned layout : {0, 1, 2, 3}) {
        const bool trans_a = (layout & 1U) != 0;
        const bool trans_b = (layout & 2U) != 0;
        // A new processor takes it for a long launch.
        Processor fresh{processor.options()};
        FakeDriver own(fresh);
        const auto matrix = [&](std::uint64_t memory, std::vector<float> &values,
                                std::uint64_t width) {
            EXPECT_EQ(own.alloc({}, memory, values.size() / width, width), 0);
            EXPECT_EQ(own.move({}, HET_OP_UPLOAD, memory, values, width), 0);
            return view_of(memory, values.size() / width, width);
        };
        std::vector<float> c(rows * cols, 5);
        ASSERT_EQ(own.run({}, HET_OP_LAUNCH, launch_of("gemm", 7),
                          matrix(1, a, trans_a ? rows : depth),
                          matrix(2, b, trans_b ? depth : cols), matrix(3, c, cols), scalar_of(2),
                          scalar_of(-3), scalar_of(trans_a ? 1 : 0), scalar_of(trans_b ? 1 : 0)),
                  0)
            << own.text;
        ASSERT_EQ(own.move({}, HET_OP_DOWNLOAD, 3, c, cols), 0);
        for (std::size_t at = 0; at < c.size(); at += 37) {
            const auto [row, col] = std::pair(at / cols, at % cols);
            float sum = 0;
            for (std::size_t k = 0; k < depth; ++k) {
                sum += a[trans_a ? (k * rows) + row : (row * depth) + k] *
                       b[trans_b ? (col * depth) + k : (k * cols) + col];
            }
            ASSERT_EQ(c[at], (2 * sum) - 15) << layout << ": " << row << ", " << col;
        }
    }
}

TEST_P(Launches, APotrfInHalvesNamesTheMinorOfTheWhole) {
    std::vector<float> values(n * n);
    for (std::size_t row = 0; row < n; ++row) {
        values[(row * n) + row] = row == 570 ? -1 : 1;
    }
    upload(1, values);
    EXPECT_EQ(driver.run({}, HET_OP_LAUNCH, launch_of("potrf", 1), view_of(1, n, n)), EDOM);
    EXPECT_THAT(driver.text, HasSubstr("minor 571)"));
}

TEST_P(Launches, ALongSyrkIsCancelledPartWay) {
    constexpr std::uint64_t side = 8192;
    ASSERT_EQ(driver.alloc({}, 1, side, side), 0);
    ASSERT_EQ(driver.alloc({}, 2, side, side), 0);
    const auto syrk = driver.post({}, HET_OP_LAUNCH, launch_of("syrk", 2), view_of(1, side, side),
                                  view_of(2, side, side));
    driver.await_progress(syrk);
    driver.notify({}, HET_OP_CANCEL, syrk);
    EXPECT_EQ(driver.wait(syrk), ECANCELED);
}

TEST_P(Launches, ABlitTakesRectanglesBetweenRegisteredPagesAndTheDevice) {
    const auto own = driver.register_memory({}, 1, 3, n);
    const std::span values(own.get(), 3 * n);
    std::iota(values.begin(), values.end(), 0.0F);
    ASSERT_EQ(driver.alloc({}, 2, 1, n), 0);
    ASSERT_EQ(driver.alloc({}, 3, 1, n), 0);
    ASSERT_EQ(driver.run({}, HET_OP_BLIT, het_cmd_blit{1, 2, {1, 5, 1, n - 5}, 0, 2}), 0)
        << driver.text;
    ASSERT_EQ(driver.wait(add(2, 3)), 0);
    ASSERT_EQ(driver.run({}, HET_OP_BLIT, het_cmd_blit{3, 1, {0, 1, 1, 3}, 2, 10}), 0)
        << driver.text;
    EXPECT_THAT(values.subspan((2 * n) + 9, 5),
                testing::ElementsAre((2 * n) + 9, 0, n + 5, n + 6, (2 * n) + 13));
    EXPECT_EQ(driver.contents({}, 2, 3), (std::vector<float>{0, 0, n + 5}));

    EXPECT_EQ(driver.wait(add(2, 1)), GetParam() ? EOPNOTSUPP : 0);
    EXPECT_EQ(values[2], GetParam() ? 2 : n + 7);
    EXPECT_EQ(driver.run({.flags = HET_COMMAND_REGISTERED}, HET_OP_FREE, het_cmd_free{2}), ENOENT);
    EXPECT_EQ(driver.run({.flags = HET_COMMAND_REGISTERED}, HET_OP_FREE, het_cmd_free{1}), 0);
}

TEST_P(Launches, QueuedLaunchesKeepTheirOrderAndFailAlone) {
    std::vector<float> ones(n, 1);
    for (std::uint64_t memory = 1; memory <= 3; ++memory) {
        ASSERT_EQ(driver.alloc({}, memory, 1, n), 0);
    }
    ASSERT_EQ(driver.move({}, HET_OP_UPLOAD, 1, ones), 0);
    std::vector<std::pair<std::uint64_t, unsigned>> expected;
    for (int round = 0; round < 40; ++round) {
        expected.emplace_back(add(1, 2), 0);
        expected.emplace_back(add(2, 3), 0);
        if (round % 8 == 0) {
            expected.emplace_back(add(2, 9), ENOENT);
            expected.emplace_back(
                driver.post({}, HET_OP_LAUNCH, launch_of("potrf", 1), view_of(1, 1, 1)), 0);
        }
    }
    EXPECT_THAT(driver.contents({}, 3, n), Each(40 * 41 / 2));
    for (const auto &[id, error] : expected) {
        EXPECT_TRUE(driver.ended(id));
        EXPECT_EQ(driver.wait(id), error);
    }
}

TEST_P(Launches, ALaunchCostsItsTimeAtThePowerThatIsReported) {
    het_msg_power power{};
    const auto subscription =
        processor.energy().subscribe([&](het_msg_power told) { power = told; });
    upload(1, factor());
    ASSERT_EQ(driver.alloc({}, 2, n, n), 0);
    ASSERT_EQ(
        driver.run({}, HET_OP_LAUNCH, launch_of("softmax", 2), view_of(1, n, n), view_of(2, n, n)),
        0);
    const double expected =
        (power.busy_mw - power.idle_mw) * static_cast<double>(driver.run_ns) / 1e6;
    EXPECT_GT(expected, 100);
    EXPECT_NEAR(static_cast<double>(driver.energy_uj), expected, 2);
}

INSTANTIATE_TEST_SUITE_P(On, Launches, testing::Bool(),
                         [](const auto &each) { return each.param ? "opencl" : "cpu"; });

TEST(Heartbeat, BeatsUntilItsGuardIsGone) {
    Heartbeat heartbeat;
    std::atomic<int> beats = 0;
    auto guard = heartbeat.start([&] {
        ++beats;
        beats.notify_all();
    });
    beats.wait(0);
    beats.wait(1);
    guard.reset();
    const int seen = beats;
    std::this_thread::sleep_for(3 * heartbeat_period);
    EXPECT_EQ(beats, seen);
}

} // namespace
} // namespace het::devd
