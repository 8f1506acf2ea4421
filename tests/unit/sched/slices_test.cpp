// SPDX-License-Identifier: MIT
// How jobs and launches are cut into slices.
#include "fake_machine.hpp"
#include "sched/time_slicer.hpp"

#include <random>

namespace het::core::sched {
namespace {

using policy::GroupRange;

/// Whether the GPU's slices rise from 0, and the CPU's fall from `groups` to meet them.
bool tiles(const FakeMachine &machine, std::uint64_t groups) {
    std::uint64_t front = 0;
    bool tiled = true;
    for (const GroupRange &part : machine.parts[gpu]) {
        tiled = tiled && std::exchange(front, part.last) == part.first;
    }
    for (const GroupRange &part : machine.parts[cpu]) {
        tiled = tiled && std::exchange(groups, part.first) == part.last;
    }
    return tiled && front == groups;
}

TEST(TakeSlice, SlicesFromBothEndsTileTheRange) {
    std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed)
    GroupRange rest;
    for (int round = 0; round < 20'000; ++round) {
        if (rest.size() == 0) {
            rest = {random() % 100, 100 + (random() % 1000)};
        }
        const GroupRange before = rest;
        const std::uint64_t grain = 1 + (random() % 32);
        const std::uint64_t wanted = random() % 200;
        const bool front = random() % 2 == 0;
        const std::uint64_t most = front && random() % 2 == 0 ? 1 + (random() % 64) : UINT64_MAX;
        const GroupRange part =
            policy::take_slice(rest, static_cast<double>(wanted), grain,
                               front ? policy::End::front : policy::End::back, most);
        const auto [low, high] = front ? std::pair(part, rest) : std::pair(rest, part);
        ASSERT_TRUE(low.first == before.first && low.last == high.first &&
                    high.last == before.last && part.first < part.last);
        ASSERT_LE(part.size(), std::min(most, std::max(wanted, grain) + grain));
        ASSERT_TRUE(most != UINT64_MAX || rest.size() == 0 ||
                    (low.last % grain == 0 && rest.size() > grain / 2 &&
                     part.size() + (grain / 2) >= wanted));
    }
}

TEST(Splitter, DevicesEndTogetherEvenIfOneIsSlowerThanPredicted) {
    for (const double slowdown : {1.0, 3.0}) {
        FakeMachine machine;
        machine.gpu_slowdown = slowdown;
        machine.submit({.run = {300ms, 100ms}, .groups = 10'000});
        machine.run_all();
        EXPECT_TRUE(tiles(machine, 10'000) && machine.scheduler.idle());
        const double ideal = 1 / ((1 / 0.3) + (1 / (0.1 * slowdown)));
        for (const Clock::time_point end : machine.ends) {
            EXPECT_NEAR(Seconds(end.time_since_epoch()).count(), ideal, ideal * 0.02);
        }
        EXPECT_NEAR(machine.history.bias.predict(1, {}).time.count(), ideal / 0.075, 0.05);
    }
}

TEST(Splitter, OnlyAJobThatWaitsAloneIsSplit) {
    FakeMachine machine;
    machine.submit({.run = {100ms, 90ms}, .groups = 1000});
    machine.submit({.run = {100ms, 90ms}});
    machine.run_all();
    EXPECT_EQ(machine.order[gpu], Ids{0});
    EXPECT_EQ(machine.order[cpu], Ids{1});
}

TEST(Splitter, SlicesOnOneDeviceHideItsCopies) {
    FakeMachine machine;
    machine.submit({.run = {0s, 10ms}, .groups = 10'000, .fetch = 10ms});
    machine.progress();
    EXPECT_EQ(machine.running.size(), tuning::pipeline_depth);
    machine.run_all();
    EXPECT_TRUE(tiles(machine, 10'000));
}

TEST(Splitter, AJobOfUnknownCostIsProbedWithGrowingSlices) {
    FakeMachine machine;
    machine.submit({.run = {65'536us, 0s}, .groups = 65'536, .unknown = true});
    for (const double size : {1, 8, 64, 240}) { // the last takes probe_time
        ASSERT_EQ(machine.running.size(), 1U);
        EXPECT_NEAR(machine.end_next().part.size(), size, size / 8);
        EXPECT_FALSE(machine.discovering);
        machine.progress();
    }
    EXPECT_TRUE(machine.discovering);
    EXPECT_LT(machine.running.at(0).placement.run, tuning::slice_before_discovery);
    machine.run_all();
    EXPECT_TRUE(tiles(machine, 65'536));
}

TEST(Splitter, AnOversizeJobGoesInSlicesThatFitOrElsewhereIfNoneDoes) {
    for (const std::uint64_t room : {30, 0}) {
        FakeMachine machine;
        machine.gpu_room = room;
        machine.submit({.run = {10s, 10ms}, .groups = 1000});
        machine.run_all();
        EXPECT_TRUE(tiles(machine, 1000) && !machine.split_failed);
        EXPECT_EQ(machine.parts[cpu].empty(), room != 0);
        EXPECT_TRUE(std::ranges::all_of(machine.parts[gpu],
                                        [&](GroupRange part) { return part.size() <= room; }));
    }
}

TEST(Splitter, AJobThatWasGivenToOneDeviceStaysThere) {
    FakeMachine machine;
    machine.gpu_room = 300;
    machine.submit({.run = {12ms, 10ms}, .groups = 1000});
    machine.submit({.run = {1ms, 1s}});
    machine.run_all();
    EXPECT_GT(machine.parts[gpu].size(), 3U);
    EXPECT_EQ(machine.order[cpu], Ids{1});
}

TEST(Splitter, AJobFailsWithItsLastCandidate) {
    FakeMachine machine;
    machine.gpu_room = 0;
    machine.submit({.run = {0s, 10ms}, .groups = 1000});
    machine.run_all();
    EXPECT_TRUE(machine.split_failed && machine.order[gpu].empty() && machine.scheduler.idle());
}

TEST(Splitter, ASliceThatComesBackRunsFirstOnceThePauseIsOver) {
    FakeMachine machine;
    machine.submit({.run = {0s, 10ms}, .groups = 10'000, .fetch = 10ms});
    machine.progress();
    const GroupRange lost = machine.end_next().part;
    machine.split->run_again(lost);
    machine.split->paused = true;
    machine.progress();
    EXPECT_EQ(machine.parts[gpu].size(), tuning::pipeline_depth);
    machine.split->paused = false;
    machine.progress();
    EXPECT_EQ(machine.parts[gpu].at(tuning::pipeline_depth).first, lost.first);
    machine.run_all();
    machine.parts[gpu].erase(machine.parts[gpu].begin());
    std::ranges::sort(machine.parts[gpu], {}, &GroupRange::first);
    EXPECT_TRUE(tiles(machine, 10'000) && machine.history.bias.empty());
}

TEST(Splitter, AFailedJobGetsNoMoreSlicesAndEndsAfterThoseInFlight) {
    FakeMachine machine;
    machine.submit({.run = {0s, 10ms}, .groups = 10'000, .fetch = 10ms});
    machine.progress();
    machine.split->failed = true;
    machine.progress();
    EXPECT_FALSE(machine.scheduler.idle());
    machine.run_all();
    EXPECT_EQ(machine.parts[gpu].size(), tuning::pipeline_depth);
    EXPECT_TRUE(machine.split_failed && machine.scheduler.idle() && machine.history.bias.empty());
}

constexpr Slice thousand_groups{.range = {4000, 1, 1}, .group = {4, 1, 1}, .end = {4000, 1, 1}};

TEST(TimeSlicer, CutsEqualSlicesAndBelievesLittleOfAnInterruptedOne) {
    TimeSlicer slicer(thousand_groups, {.groups = 10, .timed = true}, 1000ms);
    const auto first = slicer.next(90ms);
    EXPECT_EQ(first.slice.end[0], 400U);
    slicer.took(first, 10s);
    const auto rest = slicer.next(0s);
    EXPECT_EQ(rest.groups, 900U);
    EXPECT_NEAR(rest.predicted.count(), 0.9 * 1.25, 1e-9);
    EXPECT_TRUE(slicer.done());
    EXPECT_EQ(TimeSlicer(thousand_groups, {}, 1s).next(1ms).groups, 1000U);
}

TEST(TimeSlicer, AnUntimedLaunchStartsWithOneGrainAndGrowsFourfold) {
    TimeSlicer slicer(thousand_groups, {.groups = 10}, 1us);
    for (const std::uint64_t groups : {10, 40, 160, 640, 150}) {
        const auto part = slicer.next(1s);
        EXPECT_EQ(part.groups, groups);
        slicer.took(part, 1us * groups);
    }
    EXPECT_TRUE(slicer.done());
}

} // namespace
} // namespace het::core::sched
