// SPDX-License-Identifier: MIT
// Where and in what order whole jobs run.
#include "fake_machine.hpp"

namespace het::core::sched {
namespace {

/// Jobs 0 and 1 leave the GPU no room for 20 ms.
void fill_gpu(FakeMachine &machine) {
    machine.submit({.run = {0s, 10ms}});
    machine.submit({.run = {0s, 10ms}});
}

TEST(ReadyQueue, SumsItsTimesAndMovesOnlyTheJobWithThatPriority) {
    ReadyQueue queue;
    queue.push({.serial = 1}, {1, 1s});
    queue.push({.serial = 2}, {2, 2s});
    queue.set_rank({.rank = 5, .serial = 2}, 9);
    EXPECT_EQ(queue.begin()->second.job, 1U);
    queue.set_rank({.serial = 2}, 9);
    EXPECT_EQ(queue.time().count(), 3);
    EXPECT_EQ(queue.erase(queue.begin())->second.job, 1U);
    EXPECT_EQ(queue.time().count(), 1);
}

TEST(Loads, ALaunchWaitsForPlacedWorkHeldJobsAndItsInputs) {
    const Clock::time_point now;
    Loads loads;
    loads.resize(2);
    Placement placement{.processor = gpu, .delay = 1s, .run = 2s};
    loads.add(placement, now);
    EXPECT_EQ(placement.finish.count(), 3);
    loads.add(placement, now);
    EXPECT_EQ(loads.horizon(now + 1s).count(), 4);
    policy::Option option;
    loads.set_queue(option, gpu, /*held=*/3s, /*inputs_ready=*/6s, now);
    EXPECT_EQ(option.queue.count(), 8);
    EXPECT_EQ(option.held.count(), 2);
    EXPECT_FALSE(loads[gpu].has_room());
    EXPECT_TRUE(loads.any_room());
}

TEST(Scheduler, BothQueuesGoByDeadlineThenRankThenSerial) {
    for (const Seconds on_cpu : {0s, 100s}) {
        FakeMachine machine;
        fill_gpu(machine);
        machine.submit({.run = {on_cpu, 10ms}});
        machine.submit({.run = {on_cpu, 10ms}});
        machine.submit({.run = {on_cpu, 10ms}, .rank = 1});
        machine.submit({.run = {on_cpu, 10ms}, .due = machine.now + 2s});
        machine.submit({.run = {on_cpu, 10ms}, .due = machine.now + 1s});
        const JobId promoted = machine.submit({.run = {on_cpu, 10ms}});
        machine.scheduler.on_new_rank(machine.priority(promoted), 2);
        machine.run_all();
        EXPECT_EQ(machine.order[gpu], (Ids{0, 1, 6, 5, 7, 4, 2, 3}));
        EXPECT_TRUE(machine.scheduler.idle());
    }
}

TEST(Scheduler, OnlyADiscreteDeviceHasAQueueOfItsOwn) {
    FakeMachine machine;
    for (int count = 0; count < 4; ++count) {
        machine.submit({.run = {1s, 0s}});
        machine.submit({.run = {0s, 1s}});
    }
    EXPECT_EQ(machine.order[cpu], (Ids{0, 2, 4, 6}));
    EXPECT_EQ(machine.order[gpu], (Ids{1, 3}));
    EXPECT_EQ(machine.scheduler.waiting(), 2U);
    EXPECT_EQ(machine.scheduler.backlog(gpu).count(), 4);
}

TEST(Scheduler, AJobIsHeldForAFastDeviceUnlessItsOwnQueueIsLong) {
    FakeMachine machine;
    fill_gpu(machine);
    const JobId job = machine.submit({.run = {35ms, 10ms}});
    machine.progress();
    EXPECT_EQ(machine.scheduler.waiting(), 1U);
    machine.submit({.run = {0s, 10ms}});
    machine.progress();
    EXPECT_EQ(machine.order[cpu], Ids{job});
}

TEST(Scheduler, ASlowDeviceTakesTheLeastUrgentUnlessOthersWaitForThem) {
    for (const bool has_successors : {false, true}) {
        FakeMachine machine;
        fill_gpu(machine);
        for (int count = 0; count < 30; ++count) {
            machine.submit({.run = {200ms, 10ms}, .has_successors = has_successors});
        }
        machine.scheduler.dispatch(machine.now);
        EXPECT_EQ(machine.order[cpu], has_successors ? Ids{} : Ids{30});
    }
}

TEST(Scheduler, AJobIsPostponedUntilItsBestDeviceHasStarted) {
    FakeMachine machine;
    machine.gpu_start = 100ms;
    machine.submit({.run = {0s, 1ms}});
    machine.submit({.run = {1s, 1ms}});
    machine.progress();
    EXPECT_EQ(machine.postponed, (Ids{0, 1}));
    EXPECT_TRUE(machine.gpu_starting && machine.running.empty() && machine.scheduler.idle());
    machine.gpu_start = 0s;
    machine.scheduler.on_ready(1, machine.now);
    machine.run_all();
    EXPECT_EQ(machine.order[gpu], Ids{1});
}

/// How many jobs of 10 ms run on the CPU before a GPU that takes 100 ms to start is started.
std::size_t jobs_before_the_start(Seconds on_gpu) {
    FakeMachine machine;
    machine.gpu_start = 100ms;
    while (!machine.gpu_starting && machine.jobs.size() < 100) {
        machine.submit({.run = {10ms, on_gpu}});
        machine.run_all();
    }
    return machine.order[cpu].size();
}

TEST(Scheduler, ADeviceIsStartedOnceJobsHaveLostWhatThatCosts) {
    EXPECT_EQ(jobs_before_the_start(7ms), 34U); // each loses 3 ms
    EXPECT_EQ(jobs_before_the_start(11ms), 100U);
}

TEST(Scheduler, AClearGainNeedOnlyCoverWhatAStartInTheBackgroundCosts) {
    EXPECT_EQ(jobs_before_the_start(1ms), 2U); // each loses 9 ms, against an eighth of 100
}

TEST(Scheduler, ADeviceThatIsStartingJoinsAJobUnderWay) {
    FakeMachine machine;
    machine.gpu_start = 400ms;
    machine.submit({.run = {350ms, 1ms}, .groups = 1000});
    machine.progress();
    ASSERT_TRUE(machine.gpu_starting);
    machine.end_next();
    machine.gpu_start = 0s;
    machine.progress();
    machine.run_all();
    EXPECT_FALSE(machine.order[gpu].empty());
    EXPECT_LT(Seconds(machine.now.time_since_epoch()), 250ms);
}

TEST(Scheduler, InputsAreCreditedWithWhatTheirCopyWouldHaveSaved) {
    FakeMachine machine;
    machine.submit({.run = {10ms, 1ms}, .fetch = 50ms});
    machine.run_all();
    EXPECT_EQ(machine.order[cpu], Ids{0});
    EXPECT_NEAR(machine.inputs_credit.count(), 9e-3, 1e-9);
}

TEST(Scheduler, ARepeatedDecisionIsLaunchedWithoutPricing) {
    FakeMachine machine;
    machine.submit({.run = {1us, 1s}, .repeats = true});
    ASSERT_EQ(machine.order[gpu], Ids{0});
    EXPECT_EQ(machine.running[0].placement.option, nullptr);
    EXPECT_DOUBLE_EQ(machine.scheduler.backlog(gpu).count(), 7e-6);
}

TEST(Choices, APlanIsAFurtherOptionUntilSplitsHaveProvedSlow) {
    FakeMachine machine;
    machine.jobs.push_back({.run = {100ms, 100ms}, .groups = 1000});
    Choices &choices = machine.scheduler.choices();
    const auto cheapest = [&](bool may_split) {
        choices.find(0);
        choices.price(machine.now, std::array<Seconds, 2>{1ms, 0s});
        return choices.compare(choices.objective(machine.now), may_split);
    };
    EXPECT_EQ(cheapest(false), gpu);
    ASSERT_EQ(cheapest(true), 2U);
    EXPECT_NEAR(choices.plans.at(0).finish.count(), 0.0505, 1e-4);
    machine.history.bias.observe(1, 3s);
    EXPECT_EQ(cheapest(true), 2U); // a first run says nothing
    machine.history.bias.observe(1, 3s);
    EXPECT_EQ(cheapest(true), gpu);
}

} // namespace
} // namespace het::core::sched
