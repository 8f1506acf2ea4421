// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/chooser.hpp"

#include <gtest/gtest.h>

namespace het::core::cuda {
namespace {

constexpr std::size_t copy_bytes = 100'000'000;

/// A host whose two ways have these rates, in bytes a second.
struct Host {
    double staging, registration;

    [[nodiscard]] Seconds time(Way way) const {
        return Seconds(static_cast<double>(copy_bytes) /
                       (way == Way::staging ? staging : registration));
    }
};

struct Tally {
    int registered = 0;
    Seconds time{};
};

Tally copy(Chooser &chooser, const Host &host, int copies) {
    Tally tally;
    while (copies-- > 0) {
        const Way way = chooser.choose(copy_bytes);
        chooser.observe(way, copy_bytes, host.time(way));
        tally.registered += way == Way::registration ? 1 : 0;
        tally.time += host.time(way);
    }
    return tally;
}

TEST(Chooser, StagesFirstAndThenTriesRegistrationOnce) {
    Chooser chooser;
    const Host host{30e9, 15e9};
    EXPECT_EQ(copy(chooser, host, 2).registered, 0);
    EXPECT_EQ(copy(chooser, host, 1).registered, 1);
    EXPECT_EQ(copy(chooser, host, 50).registered, 0);
}

TEST(Chooser, LosesAboutAHundredthToTrialsWhicheverWayIsFaster) {
    for (const Host host : {Host{30e9, 15e9}, {4e9, 15e9}, {30e9, 1e9}, {15e9, 14e9}}) {
        constexpr int copies = 20'000;
        Chooser chooser;
        const Seconds best = std::min(host.time(Way::staging), host.time(Way::registration));
        const double ratio = copy(chooser, host, copies).time / (copies * best);
        EXPECT_GT(ratio, 1.001);
        EXPECT_LT(ratio, 1.015);
    }
}

TEST(Chooser, LeavesAWayThatHasBecomeSlow) {
    Chooser chooser;
    copy(chooser, {30e9, 15e9}, 10);
    const Host busy{5e9, 15e9};
    copy(chooser, busy, 5);
    EXPECT_EQ(copy(chooser, busy, 10).registered, 10);
}

TEST(Chooser, FindsOutThatTheOtherWayHasBecomeFast) {
    Chooser chooser;
    copy(chooser, {5e9, 15e9}, 10);
    const Host idle{30e9, 15e9};
    copy(chooser, idle, 250);
    EXPECT_LE(copy(chooser, idle, 50).registered, 1);
}

TEST(Chooser, IsNotSwayedByACopyThatWaitedForAKernel) {
    Chooser chooser;
    copy(chooser, {30e9, 15e9}, 10);
    chooser.observe(Way::staging, copy_bytes, Seconds(0.2));
    EXPECT_EQ(chooser.choose(copy_bytes), Way::staging);
}

} // namespace
} // namespace het::core::cuda
