// SPDX-License-Identifier: MIT
// The modelled machine, in cases that can be worked out by hand.
#include "rig.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace het::sim {
namespace {

struct Result {
    Result(const std::string &platform, const std::string &workload, Options options = {})
        : scenario(scenario_of(platform, workload)), run(simulate(scenario, options).run),
          summary(summarise(scenario, run)) {}

    [[nodiscard]] double time() const { return run.makespan.count(); }
    [[nodiscard]] double finish(Id job) const { return run.finishes.at(job).count(); }
    [[nodiscard]] std::string binds() const {
        return fmt::format("{} {}", summary.blame.at(0).resource, summary.blame.at(0).limit);
    }

    Scenario scenario;
    Run run;
    Summary summary;
};

const std::string tpu =
    R"(device = [{ name = "tpu", kind = "npu", rows = 256, cols = 256, clock = "700 MHz" }])";

std::string product(double m, double n, double k) {
    return fmt::format(
        R"(task = [{{ name = "gemm", type = "i8", shape = [{:.0f}, {:.0f}, {:.0f}] }}])", m, n, k);
}

TEST(Npu, PeaksAsTheFirstTpu) {
    constexpr double side = 16384;
    EXPECT_NEAR(2 * side * side * side / Result(tpu, product(side, side, side)).time(), 92e12,
                0.5e12);
}

TEST(Npu, PaysForFillingAndForPartTiles) {
    EXPECT_DOUBLE_EQ(Result(tpu, product(1000, 256, 256)).time(), (1000 + 512) / 700e6);
    EXPECT_DOUBLE_EQ(Result(tpu, product(1000, 257, 256)).time(), (2000 + 512) / 700e6);
    EXPECT_DOUBLE_EQ(Result(tpu, product(1, 256, 512)).time(), (512 + 512) / 700e6);
}

TEST(Npu, TakesOnlyItsKernelsInInt8) {
    EXPECT_ANY_THROW(scenario_of(tpu, R"(task = [{ name = "gemm", type = "f32", ops = 1 }])"));
    EXPECT_ANY_THROW(scenario_of(tpu, R"(task = [{ name = "softmax", type = "i8", ops = 1 }])"));
}

TEST(Pipeline, TakesItsDepthAndThenAWordEachCycle) {
    EXPECT_DOUBLE_EQ(
        Result(
            R"(device = [{ name = "f", kind = "pipeline", kernels = ["zip"], clock = 100, width = 8, depth = 50 }])",
            R"(task = [{ name = "zip", bytes = 1200 }])")
            .time(),
        2);
}

TEST(Gpu, WorksInWholeWavesUnderItsRoofline) {
    const std::string gpu =
        R"(device = [{ name = "g", kind = "gpu", peak.f32 = 100, lanes = 10, bandwidth = 10 }])";
    EXPECT_DOUBLE_EQ(Result(gpu, R"(task = [{ name = "a", ops = 110, items = 11 }])").time(), 2);
    const Result hungry(gpu, R"(task = [{ name = "a", ops = 100, bytes = 50 }])");
    EXPECT_DOUBLE_EQ(hungry.time(), 5);
    EXPECT_EQ(hungry.binds(), "g bandwidth");
}

TEST(Fabric, IsSharedAndGivenBackAtEachEvent) {
    const Result both(
        R"(memory = [{ name = "dram", bandwidth = 10 }]
                         device = [{ name = "d#", count = 2, kind = "gpu", peak.f32 = 1 }])",
        R"(task = [{ name = "a", bytes = 10, on = ["d0"] }, { name = "b", bytes = 30, on = ["d1"] }])");
    EXPECT_DOUBLE_EQ(both.finish(0), 2);
    EXPECT_DOUBLE_EQ(both.finish(1), 4);
    EXPECT_EQ(both.binds(), "dram bandwidth");
}

// The two behind the port get 2 each. That leaves the third 6 of the memory's 10, and not a third.
TEST(Fabric, WhatOneHoldsBackAnotherHandsOn) {
    const Result three(
        R"(memory = [{ name = "dram", bandwidth = 10 }]
                          fabric = [{ name = "port", bandwidth = 4 }]
                          device = [{ name = "d#", count = 2, kind = "gpu", peak.f32 = 1, via = ["port"] },
                                    { name = "g", kind = "gpu", peak.f32 = 1 }])",
        R"(task = [{ name = "a", bytes = 20, on = ["d0"] }, { name = "b", bytes = 20, on = ["d1"] },
                                  { name = "c", bytes = 30, on = ["g"] }])");
    EXPECT_DOUBLE_EQ(three.finish(2), 5);
    EXPECT_DOUBLE_EQ(three.time(), 10);
    EXPECT_EQ(three.binds(), "port bandwidth");
}

std::string discrete(const std::string &link, const std::string &gpu = "") {
    return fmt::format(R"(memory = [{{ name = "host" }}, {{ name = "hbm" }}]
                          link = [{{ between = ["host", "hbm"], {} }}]
                          device = [{{ name = "g", kind = "gpu", memory = "hbm"{} }}])",
                       link, gpu);
}

TEST(Handoff, IsBoundByLatencyUntilEnoughRequestsAreInFlight) {
    const auto with = [](int requests) {
        return Result(discrete(fmt::format(
                          R"(bandwidth = "64 GB/s", latency = "1 us", requests = {})", requests)),
                      R"(data = [{ name = "x", size = "64 GB" }]
                         task = [{ name = "a", cost.gpu = 0, reads = ["x"] }])");
    };
    EXPECT_NEAR(with(100).time(), 10, 1e-5);
    EXPECT_EQ(with(100).binds(), "host -> hbm latency");
    EXPECT_NEAR(with(2000).time(), 1, 1e-5);
    EXPECT_EQ(with(2000).binds(), "host -> hbm bandwidth");
}

TEST(Link, CarriesBothWaysOnlyWithTwoCopyEngines) {
    const std::string crossing = R"(data = [{ name = "x", size = 10 }]
        task = [{ name = "out", cost.gpu = 0, output = 10, result = true }, { name = "in", cost.gpu = 0, reads = ["x"] }])";
    EXPECT_DOUBLE_EQ(Result(discrete("bandwidth = 1", ", copy_engines = 2"), crossing).time(), 10);
    EXPECT_DOUBLE_EQ(Result(discrete("bandwidth = 1", ", copy_engines = 1"), crossing).time(), 20);
    EXPECT_DOUBLE_EQ(Result(discrete("bandwidth = 1, both_ways = 1.25"), crossing).time(), 16);
}

TEST(Link, MovesADatumOnceAndChargesItsEnergy) {
    const Result run(discrete("bandwidth = 1, energy = 2", ", idle_power = 1, power = 4"),
                     R"(data = [{ name = "x", size = 10 }]
                        task = [{ name = "a", cost.gpu = 1, reads = ["x"], repeat = 3 }])");
    EXPECT_DOUBLE_EQ(run.time(), 13);
    EXPECT_DOUBLE_EQ(run.run.joules.value, 13 + (3 * 3) + (10 * 2));
}

TEST(Tier, TakesWhatOverflowsAndIsReadEachTime) {
    const Result run(
        R"(memory = [{ name = "dram", capacity = 15 }, { name = "cxl", overflow_of = "dram" }]
                        link = [{ between = ["dram", "cxl"], bandwidth = 1 }]
                        device = [{ name = "c", kind = "cpu" }])",
        R"(data = [{ name = "x", size = 10 }, { name = "y", size = 8 }]
                        task = [{ name = "a", time = 0, reads = ["x", "y"], repeat = 3 }])");
    EXPECT_DOUBLE_EQ(run.time(), 24);
    EXPECT_THAT(run.summary.warnings, testing::IsEmpty());
}

TEST(Slices, HideCopiesAndShareAJob) {
    const std::string job = R"(data = [{ name = "x", size = "1 GB" }]
        task = [{ name = "a", ops = 1e12, reads = ["x"], output = "1 GB", result = true, divisible = true }])";
    const std::string link = R"(bandwidth = "1 GB/s")";
    EXPECT_DOUBLE_EQ(Result(discrete(link, ", peak.f32 = 1e12"), job).time(), 3);
    const Options queued{.policy = Policy::het_queue};
    EXPECT_THAT(Result(discrete(link, ", peak.f32 = 1e12"), job, queued).time(),
                testing::AllOf(testing::Gt(1), testing::Lt(1.15)));
    const Result shared(R"(device = [{ name = "a", kind = "gpu", peak.f32 = 1e12 },
                                     { name = "b", kind = "cpu", peak.f32 = 3e12 }])",
                        job, queued);
    EXPECT_THAT(shared.time(), testing::AllOf(testing::Ge(0.25), testing::Lt(0.29)));
}

const std::string two_cores = R"(device = [{ name = "c#", count = 2, kind = "cpu" }])";

TEST(Buffer, HoldsAFastProducerToItsConsumersPace) {
    const auto with = [](int places) {
        return Result(two_cores,
                      fmt::format(R"(task = [{{ name = "fast", time = 1, repeat = 8, on = ["c0"] }},
            {{ name = "batch", time = 10, repeat = 2, on = ["c1"], after = [{{ task = "fast", buffer = {} }}] }}])",
                                  places));
    };
    EXPECT_DOUBLE_EQ(with(4).time(), 28);
    EXPECT_DOUBLE_EQ(with(4).summary.stalls.at(0).count(), 10);
    EXPECT_DOUBLE_EQ(with(8).time(), 24);
    EXPECT_THAT(with(8).summary.stalls, testing::IsEmpty());
    EXPECT_THAT([&] { with(3); }, testing::ThrowsMessage<std::exception>(
                                      testing::HasSubstr("buffer on the way is too small")));
}

TEST(Deadline, IsMissedBehindALongJob) {
    const Result run(
        R"(device = [{ name = "c", kind = "cpu" }])",
        R"(task = [{ name = "frame", time = 1, repeat = 4, period = 10, deadline = 2 }, { name = "long", time = 15 }])");
    EXPECT_EQ(run.run.missed, 1);
    EXPECT_DOUBLE_EQ(run.summary.deadlines.at(0).slowest.count(), 7);
    EXPECT_DOUBLE_EQ(run.time(), 31);
}

std::string with_states(const std::string &zone) {
    return fmt::format(
        R"(thermal = [{{ name = "z", resistance = 1, capacity = 10, ambient = 0, {} }}]
        device = [{{ name = "c", kind = "cpu", thermal = "z", clock = 2, power = 100, states = [{{ clock = 1, power = 20 }}] }}])",
        zone);
}

TEST(Deadline, IsMetInTheCheapestStateOnlyByTheSearch) {
    const std::string job = R"(task = [{ name = "a", time = 1, deadline = 3 }])";
    for (const Policy own : {Policy::het_queue, Policy::het_plan}) {
        EXPECT_DOUBLE_EQ(
            Result(with_states("limit = 1000"), job, {.policy = own, .weights = {0, 1}}).time(), 1);
    }
    const Result run(with_states("limit = 1000"), job,
                     {.policy = Policy::search, .weights = {0, 1}});
    EXPECT_DOUBLE_EQ(run.time(), 2);
    EXPECT_DOUBLE_EQ(run.run.joules.value, 40);
}

// It reaches 60 after 10 ln 2.5 s. To stay there it draws 60 W, so it is half of the time in each
// state.
TEST(Heat, ThrottlesToWhatCanBeShed) {
    const std::string job = R"(task = [{ name = "a", time = 300 }])";
    const double until_hot = 10 * std::log(2.5);
    const Result hot(with_states("limit = 60"), job);
    EXPECT_NEAR(hot.time(), until_hot + ((300 - until_hot) / 0.75), 2);
    EXPECT_NEAR(hot.run.heat[0].peak, 60, 0.2);
    EXPECT_EQ(hot.binds(), "z heat");
    EXPECT_DOUBLE_EQ(Result(with_states("limit = 101"), job).time(), 300);
}

TEST(Search, FindsTheWholeFrontOfASmallCase) {
    const Scenario scenario =
        scenario_of(with_states("limit = 1000"),
                    R"(task = [{ name = "a", time = 1 }, { name = "b", time = 2 }])");
    std::vector<std::pair<double, double>> front;
    for (const Point &point :
         simulate(scenario, {.policy = Policy::search, .evaluations = 200}).front) {
        front.emplace_back(point.makespan.count(), point.joules.value);
    }
    using testing::Pair;
    EXPECT_THAT(front,
                testing::ElementsAre(Pair(3, 300), Pair(4, 240), Pair(5, 180), Pair(6, 120)));
}

} // namespace
} // namespace het::sim
