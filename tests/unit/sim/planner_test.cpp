// SPDX-License-Identifier: MIT
#include "bench/sim/layered.hpp"
#include "policy/list_schedule.hpp"
#include "rig.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace het::sim {
namespace {

using bench::sim::layered_graph;

/// HEFT's placing as the paper has it, with a plain list of each device's busy times.
Seconds plain_heft(const policy::TaskGraph &graph) {
    const policy::Order devices = policy::count_to(graph.devices.size());
    std::vector<std::map<Seconds, Seconds>> busy(devices.size());
    std::vector<policy::Schedule::Entry> placed(graph.tasks.size(), {.finish = Seconds::max()});
    for (const std::size_t task : policy::by_rank(graph, policy::upward_ranks(graph, devices))) {
        for (const std::size_t device : devices) {
            const Seconds time =
                graph.tasks[task].costs[device].value_or(policy::TaskGraph::Cost{}).time;
            Seconds start{};
            for (const auto &[from, datum] : graph.tasks[task].inputs) {
                start = std::max(start,
                                 placed[from].finish +
                                     policy::edge_time(graph, placed[from].device, device, datum));
            }
            for (const auto &[from, to] : busy[device]) {
                start = start + time > from ? std::max(start, to) : start;
            }
            if (start + time < placed[task].finish) {
                placed[task] = {task, device, start, start + time};
            }
        }
        busy[placed[task].device][placed[task].start] = placed[task].finish;
    }
    return std::ranges::max(placed, {}, &policy::Schedule::Entry::finish).finish;
}

TEST(Planner, HeftForgetsNoGap) {
    for (const double ratio : {0.1, 5.0}) {
        const auto graph = layered_graph(0, 1000, 4, ratio);
        EXPECT_EQ(policy::heft(graph).makespan, plain_heft(graph));
    }
}

TEST(Planner, BeatsHeftAndRepeatsItself) {
    constexpr double runs = 5;
    double logarithms = 0;
    int count = 0;
    for (const std::size_t devices : {4, 16}) {
        for (const double ratio : {0.1, 1.0, 5.0}) {
            const auto graph = layered_graph(count++, 50, devices, ratio);
            const Seconds planned = policy::plan_graph(graph, {}, {}, runs).makespan;
            EXPECT_LE(planned, plain_heft(graph));
            EXPECT_EQ(planned, policy::plan_graph(graph, {}, {}, runs).makespan);
            logarithms += std::log(planned / plain_heft(graph));
        }
    }
    EXPECT_LT(std::exp(logarithms / count), 0.95);
}

/// With data, slices, repeats, periods and kernels that only some devices take.
std::string random_workload(unsigned seed) {
    std::mt19937 random(seed);
    std::string text =
        R"(data = [{ name = "x", size = "40 MB" }, { name = "y", size = "1 MB", shared = true }])";
    for (unsigned task = 0; task < 14; ++task) {
        const auto chance = [&](unsigned one_in) { return random() % one_in == 0; };
        text += fmt::format("\n[[task]]\nname = \"t{}\"\nops = {}e8\nbytes = {}e6\noutput = {}e5\n",
                            task, random() % 90, random() % 90, random() % 90);
        text += chance(3) ? "kernel = \"gemm\"\ntype = \"i8\"\n" : "";
        text += chance(3) ? "divisible = true\n" : "";
        text += chance(4) ? "wide = false\n" : "";
        text += chance(4) ? "result = true\n" : "";
        text += chance(3) ? "reads = [\"x\", \"y\"]\n" : "";
        text += chance(3) ? "repeat = 3\n" : "";
        text += chance(8) ? "period = \"5 ms\"\ndeadline = \"9 ms\"\n" : "";
        if (task != 0 && !chance(5)) {
            const auto first = random() % task;
            text += fmt::format("after = [{}, {{ task = {}, size = {}e5, buffer = 3 }}]\n", first,
                                task - 1, first);
        }
    }
    return text;
}

void expect_possible(const Scenario &scenario, const Run &run) {
    const auto &[platform, workload] = scenario;
    std::vector<double> done(workload.size());
    std::vector<std::map<Seconds, long>> changes(platform.devices.size());
    for (const Span &span : run.spans) {
        ASSERT_GE(span.end - span.start, (span.lead + span.alone) * (1 - 1e-6));
        if (span.copy) {
            continue;
        }
        ASSERT_GE(span.start, workload.jobs[span.job].release);
        for (const Need &need : workload.needs[span.job]) {
            ASSERT_TRUE(need.job == none || span.start >= run.finishes[need.job]);
        }
        done[span.job] += span.size;
        const long slots =
            workload.task_of(span.job).work.wide ? platform.devices[span.where].slots() : 1;
        changes[span.where][span.start] += slots;
        changes[span.where][span.end] -= slots;
    }
    for (const double part : done) {
        ASSERT_NEAR(part, 1, 1e-9);
    }
    for (std::size_t device = 0; device < changes.size(); ++device) {
        long taken = 0;
        for (const auto &[time, change] : changes[device]) {
            ASSERT_LE(taken += change, platform.devices[device].slots());
        }
    }
    const Summary summary = summarise(scenario, run);
    EXPECT_LE(summary.lower_bound, run.makespan * (1 + 1e-9));
    Seconds blamed{};
    for (const Summary::Blame &blame : summary.blame) {
        blamed += blame.time;
    }
    EXPECT_NEAR(blamed / run.makespan, 1, 1e-6);
    for (const Summary::Use &way : summary.ways) {
        EXPECT_LE(way.utilisation, 1 + 1e-6) << way.name;
    }
}

TEST(Policies, GiveRunsThatCouldHappen) {
    const std::array platforms{"phone", "laptop", "gpu-server", "cxl-server", "uniform:3:1GB/s"};
    for (unsigned seed = 0; seed < 40; ++seed) {
        const Scenario scenario = parse_scenario(
            random_workload(seed), "random", load_platform(platforms.at(seed % platforms.size())));
        const policy::Weights weights{1, seed % 2 * 0.1};
        for (const Policy planner :
             {Policy::het_plan, Policy::heft, Policy::peft, Policy::cpop, Policy::greedy}) {
            SCOPED_TRACE(fmt::format("seed {}, policy {}", seed, static_cast<int>(planner)));
            expect_possible(scenario, follow(scenario, make_plan(scenario, planner, weights, 0.1)));
        }
        SCOPED_TRACE(seed);
        const sim::Run queued = run_queue(scenario, weights);
        expect_possible(scenario, queued);
        expect_possible(scenario, follow(scenario, plan_of(scenario, queued)));
    }
}

TEST(Policies, HetPlanIsNoSlowerThanHeftOrPeftAndSetsNoState) {
    const std::array platforms{"phone", "laptop", "gpu-server", "cxl-server"};
    for (unsigned seed = 0; seed < 12; ++seed) {
        SCOPED_TRACE(seed);
        const Scenario scenario = parse_scenario(
            random_workload(seed), "random", load_platform(platforms.at(seed % platforms.size())));
        const auto [plan, run] = best_plan(scenario, {});
        EXPECT_LE(run.makespan, simulate(scenario, {Policy::heft}).run.makespan);
        EXPECT_LE(run.makespan, simulate(scenario, {Policy::peft}).run.makespan);
        for (const Placement &placement : plan) {
            EXPECT_EQ(placement.state, scenario.platform.devices[placement.device].fastest());
        }
    }
}

/// Where energy counts at all, the queue prices every device.
TEST(Policies, TheShortlistOfALargeMachineChangesNoDecision) {
    const std::string platform = R"(
memory = [{ name = "host", bandwidth = "50 GB/s" }, { name = "hbm#", count = 12 }]
link = [{ between = ["host", "hbm#"], count = 12, bandwidth = "10 GB/s", setup = "4 us" }]
device = [{ name = "cpu#", count = 2, kind = "cpu" },
          { name = "gpu#", count = 12, kind = "gpu", memory = "hbm#" }])";
    constexpr unsigned width = 40;
    for (unsigned seed = 0; seed < 6; ++seed) {
        std::mt19937 random(seed);
        std::string workload;
        for (unsigned task = 0; task < 8 * width; ++task) {
            const auto microseconds = 100 + (random() % 2000);
            const auto on_cores = microseconds * (1U << (random() % 6)) / 2;
            workload += fmt::format(
                "[[task]]\nname = \"t{}\"\ncost = {{ cpu = \"{} us\", gpu = \"{} us\" }}\n"
                "output = {}e5\n",
                task, on_cores, microseconds, random() % 40);
            workload += random() % 8 == 0 ? "result = true\n" : "";
            if (task >= width) {
                const auto first = task - width + (random() % (width - 1));
                workload += fmt::format("after = [{}, {}]\n", first, first + 1);
            }
        }
        const Scenario scenario = scenario_of(platform, workload);
        EXPECT_EQ(run_queue(scenario, {1, 0}).finishes, run_queue(scenario, {1, 1e-300}).finishes)
            << "seed " << seed;
    }
}

} // namespace
} // namespace het::sim
