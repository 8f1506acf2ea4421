// SPDX-License-Identifier: MIT
// The planner prices copies as the simulator makes them.
#include "policies/policies.hpp"
#include "rig.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

namespace het::sim {
namespace {

/// A CPU, two GPUs that share one memory, and a third GPU. A byte crosses a link in a second.
std::string machine(bool queued) {
    return fmt::format(R"(
memory = [{{ name = "host" }}, {{ name = "m#", count = 2 }}]
link = [{{ between = ["host", "m#"], count = 2, bandwidth = 1, queued = {} }}]
device = [{{ name = "c", kind = "cpu" }}, {{ name = "g0", kind = "gpu", memory = "m0" }},
          {{ name = "g1", kind = "gpu", memory = "m0" }}, {{ name = "g2", kind = "gpu", memory = "m1" }}]
)",
                       queued);
}

/// Also checks that the simulator agrees with HEFT's own figure.
double planned_seconds(const Scenario &scenario) {
    Seconds planned{};
    const Plan plan = plan_with(scenario, [&](const policy::TaskGraph &graph) {
        policy::Schedule schedule = policy::heft(graph);
        planned = schedule.makespan;
        return schedule;
    });
    EXPECT_NEAR(planned / follow(scenario, plan).makespan, 1, 1e-9);
    return planned.count();
}

TEST(Pricing, EveryReaderWaitsForASharedInput) {
    EXPECT_EQ(planned_seconds(scenario_of(machine(true), R"(
data = [{ name = "x", size = 100 }]
task = [{ name = "a", cost = { cpu = 1, gpu = 1 }, repeat = 4, serial = false, reads = ["x"] }])")),
              4);
}

TEST(Pricing, DevicesThatShareAMemoryShareTheCopy) {
    EXPECT_EQ(planned_seconds(scenario_of(machine(true), R"(
data = [{ name = "x", size = 10 }]
task = [{ name = "a", cost = { g0 = 1, g1 = 1 }, repeat = 4, serial = false, reads = ["x"] }])")),
              10 + 2);
}

TEST(Pricing, FilesOnOneEdgeMoveAtOnceUnlessTheLinkQueues) {
    const std::string workload = R"(
data = [{ name = "x", size = 3, from = "a" }, { name = "y", size = 0.5, from = "a" }]
task = [{ name = "a", cost = { c = 1 } }, { name = "b", cost = { g0 = 1 }, reads = ["x", "y", "x"] }])";
    EXPECT_EQ(planned_seconds(scenario_of(machine(false), workload)), 1 + 3 + 1);
    EXPECT_EQ(planned_seconds(scenario_of(machine(true), workload)), 1 + 3.5 + 1);
}

TEST(Pricing, ACopyThroughTheHostAlsoDeliversTheResult) {
    EXPECT_EQ(planned_seconds(scenario_of(machine(true), R"(
task = [{ name = "a", cost = { g0 = 1 }, output = 5, result = true },
        { name = "b", cost = { g2 = 1 }, after = ["a"] }])")),
              1 + 5 + 5 + 1);
}

TEST(Pricing, ThePlannedTimeIsExactOverParallelLinks) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        std::string text = R"(data = [{ name = "x", size = 9 }, { name = "y", size = 0.3 }])";
        for (unsigned task = 0; task < 40; ++task) {
            text += fmt::format("\n[[task]]\nname = \"t{}\"\n", task);
            text += fmt::format("cost.cpu = {}\n", 1 + (random() % 9));
            text += fmt::format("cost.gpu = {}\n", 1 + (random() % 5));
            text += fmt::format("output = {}e-1\n", random() % 40);
            text += fmt::format("result = {}\n", random() % 4 == 0);
            text += fmt::format("reads = [{}]\n", random() % 2);
            text += task > 3 ? fmt::format("after = [{}, {}]\n", random() % task, task - 4) : "";
        }
        EXPECT_GT(planned_seconds(scenario_of(machine(false), text)), 0);
    }
}

/// The planner sees four quick devices, and not that their links share a slow memory.
TEST(Pricing, OneDeviceWinsWhereOnlyTheSimulatorSeesTheContention) {
    const Scenario scenario = scenario_of(R"(
memory = [{ name = "host", bandwidth = 1 }, { name = "m#", count = 4 }]
link = [{ between = ["host", "m#"], count = 4, bandwidth = 1 }]
device = [{ name = "g#", count = 4, kind = "gpu", memory = "m#" }])",
                                          R"(
data = [{ name = "x", size = 10 }]
task = [{ name = "a", cost = { gpu = 1 }, repeat = 4, serial = false, reads = ["x"] }])");
    EXPECT_NEAR(simulate(scenario, {Policy::heft}).run.makespan.count(), 41, 1e-9);
    EXPECT_NEAR(simulate(scenario, {Policy::het_plan}).run.makespan.count(), 14, 1e-9);
}

/// The first part copies x to the GPU. Priced anew, that would keep later parts on the CPU.
TEST(Pricing, LaterPartsOfALongGraphUseEarlierCopies) {
    const Scenario scenario = scenario_of(machine(true), R"(
data = [{ name = "x", size = 20000 }]
task = [{ name = "first", cost = { g0 = 1 }, reads = ["x"] },
        { name = "a", cost = { c = 2, g0 = 1 }, repeat = 70000, reads = ["x"], after = ["first"] }])");
    EXPECT_EQ(simulate(scenario, {Policy::het_plan}).run.makespan.count(), 20000 + 70001);
}

} // namespace
} // namespace het::sim
