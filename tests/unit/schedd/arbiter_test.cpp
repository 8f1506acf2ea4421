// SPDX-License-Identifier: MIT
// The sharing policy, on a simulated clock.
#include "policy/power_cap.hpp"
#include "policy/power_split.hpp"
#include "policy/sharing.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <random>
#include <utility>

namespace het::core::policy {
namespace {

using namespace std::chrono_literals;
using enum Class;

class Arbitration : public testing::Test {
protected:
    Claim &add(Class priority, unsigned weight = 100, double wanted = 1) {
        Claim &claim = store.emplace_back();
        claim.demand = {.terms = {priority, weight}, .present = true, .wanted = wanted};
        claims.push_back(&claim);
        return claim;
    }

    Clock::time_point decide() { return arbiter.decide(claims, rules, conditions, now); }

    /// Calls the arbiter only when it asks for that. Returns how often.
    int run(Clock::duration time) {
        int calls = 0;
        for (const auto end = now + time; now < end; ++calls) {
            const auto next = decide();
            EXPECT_GT(next, now);
            now = std::clamp(next, now + 1ns, end);
        }
        decide();
        return calls;
    }

    /// The part of 20 s that it runs for, if it starts a launch of its grain whenever it may.
    double part_in_whole_launches(Claim &claim) {
        int busy_ms = 0;
        Clock::time_point ends;
        for (int step = 0; step < 20'000; ++step) {
            if (now >= ends && claim.grant.room > 0) {
                ends = now + std::chrono::round<Clock::duration>(claim.demand.grain);
            }
            claim.demand.running = now < ends ? 1 : 0;
            busy_ms += now < ends ? 1 : 0;
            run(1ms);
        }
        return busy_ms / 20e3;
    }

    Arbiter arbiter;
    SharingRules rules;
    Arbiter::Conditions conditions;
    Clock::time_point now{1000s};
    std::deque<Claim> store;
    std::vector<Claim *> claims;
};

TEST_F(Arbitration, AProgramAloneIsLeftAlone) {
    const Claim &only = add(batch);
    EXPECT_EQ(run(10s), 1);
    EXPECT_EQ(only.grant.room, 1);
    EXPECT_EQ(only.grant.slice, 0s);
    EXPECT_FALSE(only.grant.watched);
    EXPECT_EQ(only.grant.outlook.delay(1s), 0s);
}

TEST_F(Arbitration, AHigherClassNeverWaitsAndALowerOneIsCutWhileItIsPresent) {
    const Claim &low = add(batch);
    Claim &high = add(realtime, 1, 0);
    run(5s);
    EXPECT_EQ(low.grant.room, 1);
    EXPECT_LE(2 * low.grant.slice, rules.latency);
    EXPECT_GT(low.grant.slice, 0s);
    EXPECT_EQ(high.grant.room, 1) << "it needn't ask first";
    EXPECT_EQ(high.grant.slice, 0s);
    EXPECT_TRUE(high.grant.watched);

    high.demand.wanted = 1;
    high.demand.backlog = 3ms;
    decide();
    EXPECT_EQ(low.grant.room, 0);
    EXPECT_GE(low.grant.outlook.delay(1ms), 3ms);
    high.demand.wanted = 0;
    run(10us);
    EXPECT_EQ(low.grant.room, 0) << "the next job may be on its way";
    run(200us);
    EXPECT_EQ(low.grant.room, 1);

    high.demand.present = false;
    decide();
    EXPECT_EQ(low.grant.slice, 0s);
}

TEST_F(Arbitration, SharesFollowAnyWeights) {
    std::mt19937 random(6); // NOLINT(bugprone-random-generator-seed)
    for (int round = 0; round < 20; ++round) {
        claims.clear();
        double sum = 0;
        for (auto count = 2 + (random() % 4); count > 0; --count) {
            sum += add(interactive, 10 + (random() % 200)).demand.terms.weight;
        }
        EXPECT_LT(run(10s), 3000);
        for (const Claim *claim : claims) {
            EXPECT_NEAR(claim->served / 10s, claim->demand.terms.weight / sum, 0.01) << round;
        }
    }
}

TEST_F(Arbitration, IdlingSavesUpOnlyOneTurn) {
    const Claim &hog = add(interactive, 1);
    Claim &sleeper = add(interactive, 1000, 0);
    run(100s);
    sleeper.demand.wanted = 1;
    decide();
    EXPECT_EQ(sleeper.grant.room, 1);
    EXPECT_EQ(hog.grant.room, 0);

    claims.clear();
    const Claim &first = add(batch);
    Claim &second = add(batch, 100, 0);
    run(100s);
    const Seconds before = first.served;
    second.demand.wanted = 1;
    run(1s);
    EXPECT_NEAR((first.served - before) / 1s, 0.5, 0.03);
}

TEST_F(Arbitration, NothingStarves) {
    const Claim &high = add(realtime);
    const std::array low{&add(interactive), &add(batch, 1), &add(batch, 10'000)};
    for (int second = 0; second < 5; ++second) {
        const std::array before{low[0]->served, low[1]->served, low[2]->served};
        run(1s);
        for (std::size_t index = 0; index < low.size(); ++index) {
            EXPECT_GT(low.at(index)->served - before.at(index), 4ms) << index;
        }
    }
    EXPECT_GT(high.served, 4.8s);
}

TEST_F(Arbitration, TheEarliestDeadlineGoesFirstButWinsNoLargerShare) {
    const Claim &plain = add(interactive);
    Claim &later = add(interactive);
    Claim &sooner = add(interactive);
    later.demand.due = now + 2s;
    sooner.demand.due = now + 1s;
    run(80ms);
    EXPECT_NEAR(sooner.served / 80ms, 1, 1e-6);
    run(20s);
    EXPECT_NEAR(plain.served / 20s, 1.0 / 3, 0.01);
}

TEST_F(Arbitration, ProgramsThatFitShareTheCores) {
    const Claim &high = add(realtime, 100, 0.25);
    const Claim &middle = add(interactive, 100, 0.5);
    const Claim &low = add(batch);
    decide();
    EXPECT_FALSE(high.underserved() || middle.underserved());
    EXPECT_EQ(low.grant.room, 0.25);
}

TEST_F(Arbitration, WhatRunsOnAfterATurnIsCharged) {
    const Claim &fair = add(interactive);
    Claim &lingering = add(interactive);
    lingering.demand.running = 1;
    run(1s);
    EXPECT_EQ(fair.held, 0s);
}

TEST_F(Arbitration, AnExclusiveDeviceIsHandedOverOnceItsSlicesHaveEnded) {
    conditions.exclusive = true;
    Claim &low = add(batch);
    Claim &high = add(interactive, 100, 0);
    low.demand.running = 1;
    run(1ms);
    EXPECT_GT(high.grant.handover, 0s);
    EXPECT_GT(decide(), now + 1ms);
    rules.poll = true;
    EXPECT_LT(decide(), now + 1us);
    rules.poll = false;
    high.demand.wanted = 1;
    decide();
    EXPECT_GT(high.grant.handover, 0s);
    now += 1ms;
    decide();
    EXPECT_EQ(high.grant.handover, 0s) << "a launch that can't be cut isn't waited for";

    low.demand = {.terms = {interactive}, .present = true, .wanted = 1};
    high.demand.running = 1;
    while (high.grant.room != 0) {
        run(1ms);
    }
    EXPECT_EQ(low.grant.room, 0);
    high.demand.running = 0;
    decide();
    EXPECT_EQ(low.grant.room, 1);
}

TEST_F(Arbitration, PacingHoldsAllButRealtime) {
    conditions.duties.interactive = 0.3;
    const Claim &paced = add(interactive);
    const Claim &urgent = add(realtime, 100, 0);
    for (int step = 0; step < 1000; ++step) {
        run(7ms);
        ASSERT_EQ(urgent.grant.room, 1);
    }
    EXPECT_NEAR(paced.served / 7s, 0.3, 0.005);
    EXPECT_NEAR(paced.grant.outlook.delay(3s) / 7s, 1, 1e-6);
}

TEST_F(Arbitration, ALaunchThatOutlastsThePacingPeriodIsRepaid) {
    conditions.duties.batch = 0.25;
    Claim &graphs = add(batch);
    graphs.demand.grain = 50ms;
    EXPECT_NEAR(part_in_whole_launches(graphs), 0.25, 0.02);
}

TEST_F(Arbitration, ALowerClassWithLongLaunchesGetsNoMoreThanOneWithShortOnes) {
    add(interactive);
    Claim &graphs = add(batch);
    graphs.demand.grain = 40ms;
    EXPECT_NEAR(part_in_whole_launches(graphs), 0.05, 0.01);
}

TEST_F(Arbitration, WeightsHoldAgainstLaunchesThatAreLongerThanATurn) {
    add(batch, 75);
    Claim &graphs = add(batch, 25);
    graphs.demand.grain = 55ms;
    conditions.exclusive = true;
    EXPECT_NEAR(part_in_whole_launches(graphs), 0.25, 0.01);
}

TEST_F(Arbitration, AShortPauseKeepsTheTurnFromALongLaunchThatWaits) {
    Claim &high = add(interactive);
    Claim &low = add(batch);
    low.demand.grain = 20ms;
    run(10ms);
    high.demand.wanted = 0;
    run(2ms);
    EXPECT_EQ(low.grant.room, 0);
    run(2ms);
    EXPECT_EQ(low.grant.room, 1);
}

TEST(Outlook, ForeignLoadDelaysOnlyWhatDoesNotFitBesideIt) {
    const Outlook outlook{.foreign = 0.5};
    EXPECT_EQ(outlook.delay(1s, 0.5), 0s);
    EXPECT_EQ(outlook.delay(1s, 1), 0.5s);
}

TEST(DutyController, HoldsABudgetWhateverTheWorkDrawsThoughItsCounterSteps) {
    constexpr double idle = 120;
    for (const double busy : {310, 400, 700}) {
        for (const double budget : {200, 300}) {
            DutyController controller;
            std::deque<double> duties(2, 1); // a decision takes effect 100 ms late
            double total = 0;
            double read = 0;
            double settled = 0;
            for (int step = 1; step <= 120; ++step) {
                total += 0.1 * (idle + ((busy - idle) * duties.front()));
                duties.pop_front();
                settled = step == 20 ? total : settled;
                // Every tenth reading comes just before a step, and the next one has three.
                if (step % 20 == 19 || (step % 2 == 0 && step % 20 != 0)) {
                    controller.observe({total - std::exchange(read, total)}, 0.2s, {budget}, false);
                }
                duties.push_back(controller.duties().interactive);
            }
            EXPECT_NEAR((total - settled) / 10 / budget, 1, 0.03) << busy << " W, " << budget;
        }
    }
}

TEST(DutyController, LetsGoOnceTheWorkFits) {
    DutyController controller;
    controller.observe({1e9}, 0.2s, {100}, false);
    EXPECT_LT(controller.duties().interactive, 1);
    for (int step = 0; step < 5; ++step) {
        controller.observe({10}, 0.2s, {100}, false);
    }
    EXPECT_EQ(controller.duties().interactive, 1);
}

TEST(DutyController, SlowsInteractiveWorkOnlyOnceBatchWorkHasItsLeast) {
    for (const double interactive_watts : {100, 400}) {
        DutyController controller;
        double watts = 0;
        for (int step = 0; step < 50; ++step) {
            const auto [interactive, batch] = controller.duties();
            ASSERT_TRUE(interactive == 1 || batch == DutyController::least_duty);
            ASSERT_TRUE(interactive == 1 || interactive_watts == 400);
            watts = 100 + (interactive_watts * interactive) + (400 * batch);
            controller.observe(Watts{watts} * 0.2s, 0.2s, {300}, true);
        }
        EXPECT_NEAR(watts, 300, 3);
    }
}

TEST(PowerSplitter, TellsTheEnergyOfUnlikeProgramsThatTakeTurns) {
    constexpr std::array watts{650.0, 250.0};
    std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
    std::normal_distribution<double> noise(0, 40);
    std::array<PowerAccount, 2> accounts;
    const std::array all{accounts.data(), &accounts[1]};
    PowerSplitter splitter;
    Clock::time_point now{1000s};
    std::array<Seconds, 2> served{};
    for (int step = 0, holder = 0, turn_ends = 0; step < 10'000; ++step) {
        if (step == turn_ends) {
            holder = 1 - holder;
            turn_ends += 18 + static_cast<int>(random() % 8);
        }
        now += 1ms;
        served.at(holder) += 1ms;
        accounts.at(holder).history.extend(now, 1);
        accounts.at(1 - holder).history.extend(now, 0);
        if (step % 20 == 19) {
            const double first = accounts[0].history.part(now, 26ms);
            splitter.split(
                {now, 26ms, 20ms, {std::lerp(watts[1], watts[0], first) + noise(random)}}, all);
        }
    }
    for (const int each : {0, 1}) {
        EXPECT_NEAR(accounts.at(each).energy.value / (served.at(each).count() * watts.at(each)), 1,
                    0.05);
    }
}

TEST(ServiceHistory, CanBeRewritten) {
    const Clock::time_point start{1000s};
    ServiceHistory history;
    history.extend(start, 0);
    history.extend(start + 2s, 1);
    history.rewind(start + 1s);
    history.extend(start + 2s, 0.5);
    EXPECT_DOUBLE_EQ(history.part(start + 2s, 2s), 0.75);
    EXPECT_DOUBLE_EQ(history.part(start + 1s, 4s), 0.25);
}

TEST(SavingReasons, MovesTheWeightsOnlyTowardsEnergy) {
    EXPECT_EQ(SavingReasons{}.pressure(), 0);
    EXPECT_EQ(SavingReasons{.on_battery = true}.pressure(), 1);
    EXPECT_EQ(SavingReasons{.degrees_left = 5}.pressure(), 0.5);
    EXPECT_EQ(SavingReasons{.degrees_left = -30}.pressure(), 1);
    EXPECT_EQ(SavingReasons{.duty = 0.75}.pressure(), 0.25);
    EXPECT_THAT(under_pressure({1, 0}, {1, 0.5}, 0.5), testing::FieldsAre(1, 0.25));
    EXPECT_THAT(under_pressure({0, 1}, {1, 0.5}, 1), testing::FieldsAre(0, 1));
}

} // namespace
} // namespace het::core::policy
