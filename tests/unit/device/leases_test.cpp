// SPDX-License-Identifier: MIT
// The client's side of leases, without a daemon. ../schedd has the two together.
#include "sharing/lease_client.hpp"

#include <gtest/gtest.h>

namespace het::core {
namespace {

/// The slot has no session, so nothing here may ring the daemon.
class Gate : public testing::Test {
protected:
    Gate() {
        backlog.present.set(1);
        gate.take(&slot);
    }

    board::Lease lease{};
    board::Backlog backlog{};
    LeaseGate::Slot slot{nullptr, &lease, &backlog, /*units=*/4};
    LeaseGate gate;
};

TEST_F(Gate, APassCountsAsRunningUnlessItIsPaused) {
    {
        const LeaseGate::Pass pass = gate.try_pass(3).value_or(LeaseGate::Pass());
        EXPECT_EQ(backlog.running.get(), 3);
        pass.pause();
        EXPECT_EQ(backlog.running.get(), 0);
        pass.resume();
    }
    EXPECT_EQ(backlog.running.get(), 0);
}

TEST_F(Gate, AHoldThatHasLapsedOrIsOnAnotherClockIsIgnored) {
    for (const auto offset : {std::chrono::hours(0), std::chrono::hours(1)}) {
        lease.held_until_ns.set(board::layout::encode(Clock::now() + offset));
        EXPECT_FALSE(gate.paced());
    }
}

TEST_F(Gate, AHandoverClosesItFromTheFirstLaunchUntilTheDaemonEndsIt) {
    lease.handover_ns.set(1'000'000'000'000);
    EXPECT_FALSE(gate.closed());
    gate.begin(1, never);
    EXPECT_TRUE(gate.closed() && !gate.try_pass(1));
    lease.handover_ns.set(0);
    EXPECT_FALSE(gate.closed());
}

TEST_F(Gate, ReportsItsEarliestDeadlineAndWantsNothingWhileAllJobsWait) {
    const Clock::time_point early(std::chrono::nanoseconds(5));
    gate.begin(3, early + std::chrono::nanoseconds(1));
    gate.begin(2, early);
    gate.report(0, {});
    EXPECT_EQ(backlog.wanted.get(), 4U);
    EXPECT_EQ(backlog.due_ns.get(), 5U);
    gate.end(2, early);
    gate.waiting = 1;
    gate.report(0, {});
    EXPECT_EQ(backlog.wanted.get(), 0U);
    EXPECT_EQ(backlog.due_ns.get(), 6U);
}

TEST(LeaseClient, HasTheBestOfItsOwnClassAndThoseStillInherited) {
    using enum policy::Class;
    ContextLock lock;
    Warnings warnings;
    LeaseClient client(lock, warnings, {.priority = batch}, {});
    const auto after = [&](policy::Class from, int change) {
        client.inherit(from, change);
        const Locked locked(lock);
        return client.priority();
    };
    EXPECT_EQ(after(realtime, 1), realtime);
    EXPECT_EQ(after(interactive, 1), realtime);
    EXPECT_EQ(after(realtime, -1), interactive);
    EXPECT_EQ(after(interactive, -1), batch);
    client.set_terms(interactive, {});
    EXPECT_EQ(after(batch, 1), interactive);
}

} // namespace
} // namespace het::core
