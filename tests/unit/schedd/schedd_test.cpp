// SPDX-License-Identifier: MIT
#include "schedd/monitor.hpp"
#include "sharing/layout.hpp"

#include <gmock/gmock.h>

namespace het::schedd {
namespace {

namespace board = core::board;

TEST(Monitor, NamesEachCounterAndItsDevice) {
    const het_counts counts{.jobs_submitted = 1,
                            .jobs_completed = 2,
                            .jobs_failed = 3,
                            .busy_ns = 4,
                            .bytes_up = 5,
                            .bytes_down = 6,
                            .up_ns = 7,
                            .down_ns = 8,
                            .copies_failed = 9,
                            .faults = 10,
                            .interrupts = 11,
                            .resets = 12,
                            .energy_uj = 13};
    const std::vector<board::Counter> expected{
        {"accel12", "jobs_submitted", 1}, {"accel12", "jobs_completed", 2},
        {"accel12", "jobs_failed", 3},    {"accel12", "busy_ns", 4},
        {"accel12", "bytes_up", 5},       {"accel12", "bytes_down", 6},
        {"accel12", "up_ns", 7},          {"accel12", "down_ns", 8},
        {"accel12", "copies_failed", 9},  {"accel12", "faults", 10},
        {"accel12", "interrupts", 11},    {"accel12", "resets", 12},
        {"accel12", "energy_uj", 13}};
    EXPECT_EQ(name_counters({.driver = {{12, counts}}}), expected);
}

TEST(Monitor, GivesNoMoreThanTheBoardHolds) {
    std::map<unsigned, het_counts> devices;
    for (unsigned minor = 0; minor < 256; ++minor) {
        devices[minor].interrupts = minor;
    }
    const board::Activity activity{true, true, name_counters({devices})};
    EXPECT_EQ(activity.counters.size(), board::max_counters / 13 * 13);
    EXPECT_EQ(board::layout::decode(board::layout::encode(activity)), activity);
}

TEST(Monitor, LetsNoProgramSpeakForTheDriver) {
    const het_counts counts{.busy_ns = 2'000'000'000, .bytes_up = 5};
    const Totals all{
        {{0, {.bytes_up = 7}}},
        {{"accel0", counts}, {"accel1", counts}, {"gpu0", counts}, {"a b", counts}, {"", counts}},
        {{{7, "gpu0"}, counts}}};
    const Observation seen = observation_of(all);
    EXPECT_THAT(seen, testing::ElementsAre(testing::Key("accel0"), testing::Key("gpu0")));

    EXPECT_EQ(seen.at("accel0").busy.count(), 0);

    EXPECT_EQ(seen.at("gpu0").processes.at(7).count(), 2);
    EXPECT_TRUE(board::layout::decode(board::layout::encode({true, true, name_counters(all)})));
}

} // namespace
} // namespace het::schedd
