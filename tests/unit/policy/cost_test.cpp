// SPDX-License-Identifier: MIT
#include "policy/access_stats.hpp"
#include "policy/cost.hpp"
#include "policy/load.hpp"

#include <gmock/gmock.h>

namespace het::core::policy {
namespace {

using namespace std::chrono_literals;

constexpr Prior no_prior{};

double predicted(const History &history, double size, const Prior &prior = no_prior) {
    return history.predict(size, prior).time.count();
}

TEST(History, StartsFromThePriorAndSaysSo) {
    const auto prediction = History().predict(1000, {1ms, 2e-6});
    EXPECT_DOUBLE_EQ(prediction.time.count(), 3e-3);
    EXPECT_EQ(prediction.origin, HET_MODELLED);
    EXPECT_LT(prediction.least, prediction.time);
}

TEST(History, IgnoresTwoOutliersAndFollowsThree) {
    History history;
    for (const auto time : {10ms, 10ms, 10ms, 10ms, 10ms, 5000ms, 5000ms}) {
        history.observe(100, time);
    }
    EXPECT_DOUBLE_EQ(predicted(history, 100), 0.01);
    EXPECT_EQ(history.predict(100, no_prior).origin, HET_MEASURED);
    history.observe(100, 5000ms);
    EXPECT_DOUBLE_EQ(predicted(history, 100), 5);
}

TEST(History, PredictsUnseenSizesOfAQuadraticKernel) {
    History history;
    history.observe(1000, 1ms);
    history.observe(4000, 16ms);
    EXPECT_NEAR(predicted(history, 2000), 4e-3, 1e-9);
    EXPECT_NEAR(predicted(history, 16000), 256e-3, 1e-6);
    EXPECT_EQ(history.predict(2000, no_prior).origin, HET_MODELLED);
}

TEST(History, DoesNotScaleUpOverhead) {
    History history;
    history.observe(10, 8us);
    EXPECT_NEAR(predicted(history, 1e9, {5us, 1e-12}), 1e-3, 1e-5);
}

class Choice : public testing::Test {
protected:
    /// The fast device takes 1 s at 300 W above idle, and the frugal one 2 s at 10 W.
    Choice() {
        options[0].run = {1s, 1s};
        options[0].energy = &hungry;
        options[1].run = {2s, 2s};
        options[1].energy = &frugal;
    }

    std::size_t best(Objective objective = {}) { return cheapest(objective, options, estimates); }

    EnergyModel hungry{{100}, {{.power = {400}}}};
    EnergyModel frugal{{5}, {{.power = {15}}}};
    std::array<Option, 2> options;
    std::array<Estimate, 2> estimates;
};

TEST_F(Choice, TheCostIsWeightedTimeAndAddedEnergy) {
    options[0].start = 250ms;
    options[0].fetch.time = 125ms;
    options[0].bytes = 1000;
    hungry.joules_per_byte = 0.01;
    EXPECT_EQ(best({{3, 0.5}, {40}}), 1U);
    EXPECT_DOUBLE_EQ(estimates[0].cost, (3 * 1.375) + (0.5 * (300 + 10)));
    EXPECT_DOUBLE_EQ(estimates[1].cost, (3 * 2) + (0.5 * (20 + (40 * 0.625))));
}

TEST_F(Choice, TheWeightsDecide) {
    EXPECT_EQ(best({{1, 0}}), 0U);
    EXPECT_EQ(best({{0, 1}}), 1U);
}

TEST_F(Choice, AHungryMachineRacesToIdleUnlessItIsBusyAnyway) {
    EXPECT_EQ(best({{0, 1}, {500}}), 0U);
    EXPECT_EQ(best({{0, 1}, {500}, 3s}), 1U);
}

TEST_F(Choice, WaitingStartingAndMovingAllCount) {
    for (Seconds *delay : {&options[0].queue, &options[0].start, &options[0].fetch.time,
                           &options[0].write_back.time}) {
        *delay = 1500ms;
        EXPECT_EQ(best(), 1U);
        *delay = 500ms;
        EXPECT_EQ(best(), 0U);
        *delay = {};
    }
}

TEST_F(Choice, InputsArriveWhileTheJobIsQueued) {
    options[0].queue = options[0].fetch.time = 750ms;
    EXPECT_EQ(best(), 0U);
    EXPECT_EQ(estimates[0].finish(), 1750ms);
}

TEST_F(Choice, ADoubtedOptionIsTriedOnceItMayHaveLostWhatATryCosts) {
    options[1].run.least = 750ms;
    ExplorationBudget exploration;
    options[1].exploration = &exploration;
    std::string choices;
    const auto run = [&] {
        const std::size_t chosen = pick(options, estimates, best());
        note_choice(options, estimates, 0, chosen);
        choices += std::to_string(chosen);
    };
    while (choices.size() < 10) {
        run();
    }
    EXPECT_EQ(choices, "0000100001");

    // A short job is tried several times in a row, and each vain trial makes the next dearer.
    options[0].run = {1ms, 1ms};
    options[1].run = {2ms, 10us};
    exploration = {};
    for (choices.clear(); choices.size() < 12;) {
        run();
    }
    EXPECT_EQ(choices, "001110001110");
}

TEST(Cost, AVerySlowDeviceGetsNoJobThatOthersWaitFor) {
    std::array<Option, 2> options{};

    options[0].run = {1ms, 1ms};
    options[1].run = {100ms, 100ms};
    const auto for_slow = [&](Weights weights = {1, 0}) {
        return spare_successors({weights}, options, 1);
    };
    EXPECT_EQ(for_slow(), 0U);
    EXPECT_EQ(for_slow({0, 1}), 1U);
    options[0].queue = 10s;
    EXPECT_EQ(for_slow(), 1U);
    options[0].held = 10s;
    EXPECT_EQ(for_slow(), 0U);
    options[0].fetch.time = 20ms;
    EXPECT_EQ(for_slow(), 1U);
}

TEST(AccessStats, ChargeEachWriteItsShareOfTheWriteBack) {
    AccessStats stats;
    EXPECT_EQ(stats.write_back_share(1), 1);
    for (int half = 0; half < 8; ++half) {
        stats.job_wrote(0.5);
    }
    stats.host_read();
    EXPECT_EQ(stats.write_back_share(1), 0.25);
}

TEST(Load, CountsOnlyThePartOfTheDeviceThatJobsTake) {
    const Clock::time_point now{};
    Load load;
    load.add(now, {}, 4s, 0.5);
    EXPECT_EQ(load.wait(now, 0.5), 0s);
    EXPECT_EQ(load.wait(now + 500ms), 1500ms);
    load.add(now, {}, 1s);
    load.add(now, {}, 1s);
    EXPECT_FALSE(load.has_room());
    load.remove(now + 1s, 4s, 0.5);
    EXPECT_EQ(load.wait(now + 1s), 2s);
}

} // namespace
} // namespace het::core::policy
