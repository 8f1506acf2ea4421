// SPDX-License-Identifier: MIT
#include "board/layout.hpp"
#include "schedd/monitor.hpp"

#include <gmock/gmock.h>

namespace het::schedd {
namespace {

namespace board = core::board;

TEST(Monitor, NamesEachCounterAndItsDevice) {
    const het_counters counts{.jobs_submitted = 1,
                              .jobs_completed = 2,
                              .jobs_failed = 3,
                              .busy_ns = 4,
                              .bytes_up = 5,
                              .bytes_down = 6,
                              .copies_failed = 7,
                              .interrupts = 8};
    const std::vector<board::Counter> expected{
        {"accel12", "jobs_submitted", 1}, {"accel12", "jobs_completed", 2},
        {"accel12", "jobs_failed", 3},    {"accel12", "busy_ns", 4},
        {"accel12", "bytes_up", 5},       {"accel12", "bytes_down", 6},
        {"accel12", "copies_failed", 7},  {"accel12", "interrupts", 8}};
    EXPECT_EQ(name_counters({{12, counts}}), expected);
}

TEST(Monitor, GivesNoMoreThanTheBoardHolds) {
    std::map<unsigned, het_counters> devices;
    for (unsigned minor = 0; minor < 256; ++minor) {
        devices[minor].interrupts = minor;
    }
    const board::Activity activity{true, name_counters(devices)};
    EXPECT_EQ(activity.counters.size(), board::max_counters);
    EXPECT_EQ(board::layout::decode(board::layout::encode(activity)), activity);
}

TEST(Monitor, ReportsNoProbeUntilAttached) { EXPECT_EQ(Monitor().read(), board::Activity{}); }

} // namespace
} // namespace het::schedd
