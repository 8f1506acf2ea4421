// SPDX-License-Identifier: MIT
#include "policy/split.hpp"

#include <gmock/gmock.h>

#include <functional>

namespace het::core::policy {
namespace {

using namespace std::chrono_literals;
using testing::DoubleNear;
using testing::ElementsAre;

TEST(SplitPlan, SharesByMeritSoThatAllFinishTogether) {
    const std::array<SliceCost, 2> costs{{{.run = 3s}, {.ready = 200ms, .run = 1s}}};
    const SplitPlan plan = share_out({}, costs, 1);
    EXPECT_THAT(plan.shares, ElementsAre(DoubleNear(0.3, 1e-9), DoubleNear(0.7, 1e-9)));
    EXPECT_NEAR(plan.finish.count(), 0.9, 1e-9);
}

TEST(SplitPlan, LeavesOutADeviceThatIsTooSlowTooLateOrTooWide) {
    for (const SliceCost &other : {SliceCost{.run = 100s},
                                   {.ready = 2s, .run = 1s},
                                   {.fixed = 2s, .run = 1s},
                                   {.run = 2s, .min_fraction = 0.6}}) {
        const std::array costs{SliceCost{.run = 1s}, other};
        EXPECT_THAT(share_out({}, costs, 1).shares, ElementsAre(1, 0));
    }
}

TEST(SplitPlan, LeavesOutADeviceWhoseEnergyIsNotWorthTheTime) {
    const std::array<SliceCost, 2> costs{
        {{.run = 1s, .joules = {300}}, {.run = 1s, .joules = {10}}}};
    EXPECT_THAT(share_out({{1, 0}, {30}}, costs, 1).shares, ElementsAre(0.5, 0.5));
    EXPECT_THAT(share_out({{0, 1}, {30}}, costs, 1).shares, ElementsAre(0, 1));
}

TEST(SplitPlan, CutsSlicesTooSmallToFillADeviceOnlyIfTheirCopiesTakeLonger) {
    const auto plans = [](Seconds run) {
        return plans_for({}, std::array{SliceCost{
                                 .run = run, .fetch = 4ms, .write_back = 4ms, .min_fraction = 1}});
    };
    EXPECT_TRUE(plans(7ms).empty());
    ASSERT_EQ(plans(1ms).size(), 1U);
    EXPECT_LT(plans(1ms)[0].finish, 8ms);
}

TEST(SplitPlan, CutsOneDevicesShareOnlyToHideItsCopies) {
    const std::array resident{SliceCost{.run = 10ms, .confidence = History::full_confidence}};
    EXPECT_EQ(next_slice(share_out({}, resident, 1), resident, 0), 1);

    auto streamed = resident;
    streamed[0].fetch = streamed[0].write_back = 5ms;
    const SplitPlan plan = share_out({}, streamed, 1);
    EXPECT_LT(plan.finish, 11ms);
    EXPECT_LT(next_slice(plan, streamed, 0), 0.1);
}

TEST(SplitPlan, CutsFewerSlicesIfEachCostsMore) {
    const auto slice_with = [](Seconds overhead) {
        const std::array costs{SliceCost{.run = 10ms,
                                         .fetch = 4ms,
                                         .write_back = 4ms,
                                         .confidence = History::full_confidence,
                                         .overhead = overhead}};
        return next_slice(share_out({}, costs, 1), costs, 0);
    };
    EXPECT_EQ(slice_with(125us), 1.0 / 8);
    EXPECT_EQ(slice_with(2ms), 1.0 / 2);
}

TEST(SplitPlan, SlicesDoubleAsConfidenceGrowsAndHalveWhenItFalls) {
    History history;
    const auto after = [&](Seconds sample) {
        history.observe(1, sample);
        const std::array costs{SliceCost{.run = 1s, .confidence = history.confidence(1)}};
        return next_slice(share_out({}, costs, 1), costs, 0);
    };
    for (const double slice : {1.0 / 64, 1.0 / 32, 1.0 / 16, 1.0 / 8, 1.0}) {
        EXPECT_EQ(after(1s), slice);
    }
    EXPECT_EQ(after(9s), 1.0 / 16);
}

/// Two devices that take slices of one job after another, in simulated time.
class Race : public testing::Test {
protected:
    /// Runs until the second device has had `slices` more. `slowdown` gives each one's factor.
    /// Returns the part of the rest that was planned for it before each.
    std::vector<double> run(std::size_t slices,
                            const std::function<double(std::size_t)> &slowdown) {
        std::vector<double> shares;
        while (shares.size() < slices) {
            const std::size_t device = free_at_[1] < free_at_[0] ? 1 : 0;
            const Seconds now = free_at_.at(device);
            std::array<SliceCost, 2> costs;
            for (std::size_t index = 0; index < 2; ++index) {
                costs.at(index) = {.ready = std::min<Seconds>(free_at_.at(index) - now, 50ms),
                                   .run = paces_.at(index).predict(1, {1s}).time,
                                   .confidence = paces_.at(index).confidence(1)};
            }
            // The job is endless, so that the devices' merit is all that changes.
            const SplitPlan plan = share_out({}, costs, 1);
            if (plan.shares[device] == 0) {
                ADD_FAILURE() << "device " << device << " was left idle";
                break;
            }
            const Seconds pace = 1s * (device == 1 ? slowdown(shares.size()) : 1.0);
            if (device == 1) {
                shares.push_back(plan.shares[1]);
            }
            free_at_.at(device) += pace * next_slice(plan, costs, device);
            paces_.at(device).observe(1, pace);
        }
        return shares;
    }

private:
    std::array<History, 2> paces_;
    std::array<Seconds, 2> free_at_{};
};

TEST_F(Race, AThrottledDeviceLosesItsShareWithinThreeSlicesAndRegainsIt) {
    EXPECT_NEAR(run(10, [](std::size_t) { return 1; }).back(), 0.5, 0.05);
    EXPECT_NEAR(run(6, [](std::size_t) { return 4; }).at(3), 0.2, 0.05);
    EXPECT_NEAR(run(6, [](std::size_t) { return 1; }).at(3), 0.5, 0.05);
}

TEST_F(Race, AFewHugeOutliersDoNotIdleADevice) {
    const auto spiky = [](std::size_t slice) {
        return slice == 3 || slice == 4 || slice == 11 ? 500 : 1;
    };
    EXPECT_THAT(run(20, spiky), testing::Each(DoubleNear(0.5, 0.05)));
}

} // namespace
} // namespace het::core::policy
