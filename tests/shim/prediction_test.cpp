// SPDX-License-Identifier: MIT
// How the shim learns durations and follows a stream, on a simulated clock.
#include "shim/timeline.hpp"

#include <gtest/gtest.h>

namespace het::shim {
namespace {

using namespace std::chrono_literals;

constexpr Clock::time_point start{1000s};

double milliseconds(std::optional<Seconds> time) { return time.value_or(-1ms).count() * 1e3; }

TEST(Durations, OneSampleThatAnotherProgramStretchedChangesNothing) {
    Durations durations;
    EXPECT_FALSE(durations.predict({1, 2}, start).time);
    for (const Seconds time : {30ms, 1ms, 1ms, 9ms, 1ms}) {
        durations.learn({1, 2}, time);
    }
    EXPECT_NEAR(milliseconds(durations.predict({1, 2}, start).time), 1, 1e-6);
}

TEST(Durations, TheLaunchBeforeTellsUsesOfOneKernelApart) {
    Durations durations;
    durations.learn({1, 2}, 1ms);
    durations.learn({1, 3}, 7ms);
    EXPECT_NEAR(milliseconds(durations.predict({1, 2}, start).time), 1, 1e-6);
    EXPECT_NEAR(milliseconds(durations.predict({1, 3}, start).time), 7, 1e-6);
    EXPECT_TRUE(durations.predict({1, 4}, start).time) << "a new use starts from the others";
}

TEST(Durations, FewLaunchesAreTimedEvenIfNoShapeRecurs) {
    Durations durations;
    int timed = 0;
    for (std::uint64_t launch = 1; launch <= 200'000; ++launch) {
        timed += durations.predict({launch, launch}, start + (launch * 10us)).to_time ? 1 : 0;
    }
    EXPECT_GT(timed, 2000);
    EXPECT_LT(timed, 4000);
}

TEST(Durations, AKernelThatWaitsIsOpenEndedUntilItProvesLong) {
    Durations durations;
    durations.set_open_ended({1, 2}, 80ms);
    durations.learn({1, 2}, 5ms);
    EXPECT_TRUE(durations.predict({1, 2}, start).open_ended);
    durations.learn({1, 2}, 110ms);
    const auto prediction = durations.predict({1, 2}, start);
    EXPECT_FALSE(prediction.open_ended);
    EXPECT_NEAR(milliseconds(prediction.time), 110, 1e-4);
}

TEST(Timeline, UnmarkedWorkEndsAsPredictedAndGapsAreNotBusy) {
    Timeline timeline;
    timeline.add_work(2ms, start);
    timeline.add_work(1ms, start + 10ms);
    EXPECT_FALSE(timeline.idle(start + 10500us));
    EXPECT_NEAR(milliseconds(timeline.busy(start + 10500us)), 2.5, 1e-3);
    EXPECT_TRUE(timeline.idle(start + 11ms));
}

TEST(Timeline, MarkersCorrectItInBothDirections) {
    Timeline timeline;
    timeline.add_work(1ms, start);
    timeline.add_marker({});
    timeline.add_work(50ms, start);
    timeline.add_marker({});
    timeline.oldest_is_pending(start + 8ms);
    EXPECT_NEAR(milliseconds(timeline.overdue()), 7, 1e-3);
    EXPECT_NEAR(milliseconds(timeline.remaining(start + 8ms)), 50, 1e-3);
    timeline.take_oldest(start + 9ms);
    EXPECT_EQ(timeline.overdue(), 0s);
    timeline.take_oldest(start + 12ms);
    EXPECT_TRUE(timeline.idle(start + 12ms));
    EXPECT_NEAR(milliseconds(timeline.busy(start + 1s)), 12, 1e-3);
}

} // namespace
} // namespace het::shim
