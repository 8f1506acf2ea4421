// SPDX-License-Identifier: MIT
// Where libhet and the simulator meet: modelled devices, saved graphs and platforms, and plans.
#include "base/save.hpp"
#include "rig.hpp"
#include "support/context.hpp"

namespace het::sim {
namespace {

using test::fails_with;

constexpr std::string_view toy = R"(
name = "toy"
memory = [{ name = "host" }, { name = "sram" }]
link = [{ between = ["host", "sram"], bandwidth = "1 GB/s" }]
device = [{ name = "cpu0", kind = "cpu", peak.f32 = "1 MFLOP/s" },
          { name = "npu0", kind = "npu", memory = "sram", rows = 16, cols = 16, clock = "100 kHz", power = "2 W" },
          { name = "gpu0", kind = "gpu", memory = "sram", peak.f32 = "1 TFLOP/s", kernels = ["axpy", "gemm"] }]
)";

class Modelled : public testing::Test {
protected:
    Context context_with(const std::string &devices) {
        core::save_text(file("toy.toml"), toy);
        setenv("HET_STATE_DIR", scratch.path().c_str(), 1);
        const std::string request = file("toy.toml") + ":" + devices;
        return Context(het_context_desc{.struct_size = sizeof(het_context_desc),
                                        .engines = "cpu",
                                        .cpu_threads = 1,
                                        .simulate = request.c_str()});
    }
    [[nodiscard]] std::string file(const char *name) const { return scratch.path() / name; }

    test::Scratch scratch;
};

TEST_F(Modelled, ComputesRealResultsAtTheModelsPace) {
    constexpr std::uint64_t m = 100;
    constexpr std::uint64_t n = 40;
    constexpr std::uint64_t k = 30;
    Context context = context_with("NPU0");
    const Device npu = context.device("npu0");
    auto as = test::random_values<std::int8_t>(m * k, 1);
    auto bs = test::random_values<std::int8_t>(k * n, 2);
    const Buffer<std::int8_t> a(context, as, m, k);
    const Buffer<std::int8_t> b(context, bs, k, n);
    const Buffer<std::int32_t> c(context, m, n);
    const auto start = core::Clock::now();
    const Event event = context.submit(AnyKernel::builtin("gemm"), {.device = npu}, a, b, c);
    const auto result = c.read();
    const Seconds taken = core::Clock::now() - start;
    for (std::uint64_t index = 0; index < m * n; ++index) {
        std::int32_t sum = 0;
        for (std::uint64_t inner = 0; inner < k; ++inner) {
            sum += as[(index / n * k) + inner] * bs[(inner * n) + (index % n)];
        }
        ASSERT_EQ(result[index], sum);
    }
    const double modelled = ((m * 2 * 3) + 32) / 100e3;
    const het_share share = event.shares().at(0);
    EXPECT_GE(taken.count(), modelled);
    EXPECT_NEAR(share.seconds, modelled, modelled / 2);
    EXPECT_NEAR(share.joules, 2 * share.seconds, 1e-9);
    EXPECT_EQ(share.energy_origin, HET_SIMULATED);
    EXPECT_STREQ(share.engine, "simulated");
    const het_estimate estimate =
        context.explain(AnyKernel::builtin("gemm"), {.device = npu}, a, b, c).back();
    EXPECT_EQ(estimate.time_origin, HET_SIMULATED);
}

TEST_F(Modelled, SaysSoEvenWhenAskedToBeMeasured) {
    const Context context = context_with("npu0");
    check(het_device_measure(context.device("npu0").get()));
    const het_device_info info = context.device("npu0").info();
    EXPECT_STREQ(info.description, "simulated npu: npu0 of toy");
    EXPECT_THAT((std::array{info.profile_origin, info.probe_origin, info.energy_origin,
                            info.per_byte_origin}),
                testing::Each(HET_SIMULATED));
    EXPECT_DOUBLE_EQ(info.flops, 2 * 16 * 16 * 100e3);
}

TEST_F(Modelled, RefusesWhatTheModelLacks) {
    Context context = context_with("npu0");
    const Buffer<float> a(context, 4, 4);
    const Buffer<float> c(context, 4, 4);
    EXPECT_THAT([&] { gemm(context, a, a, c, {}, {.device = context.device("npu0")}).wait(); },
                fails_with(ENOTSUP, "no gemm in f32"));
    EXPECT_THAT([&] { context_with("tpu"); },
                fails_with(EINVAL, "no device 'tpu'; there are: cpu0, npu0, gpu0"));
    EXPECT_THAT([&] { context_with(""); }, fails_with(EINVAL, "PLATFORM.toml:NAME"));
}

/// The first reader is on the CPU. The others need 16.8 MB on the GPU, at 1 GB/s.
TEST_F(Modelled, AReplaysPlanPricesASharedInputOnceForEachMemory) {
    constexpr std::uint64_t side = 2048;
    Context context = context_with("gpu0");
    const Buffer<float> a(context, side, side);
    const Buffer<float> b(context, side, 1);
    const Graph graph(context, [&] {
        for (const char *device : {"cpu0", "gpu0", "gpu0", "gpu0", "gpu0"}) {
            gemm(context, a, b, Buffer<float>(context, side, 1), {},
                 {.device = context.device(device)});
        }
    });
    graph.replay().wait();
    EXPECT_GE(graph.info().makespan_s, 0.0167);
    EXPECT_LT(graph.info().makespan_s, 3 * 0.0167);
}

TEST_F(Modelled, AReplayFollowsTheSimulatorsPlan) {
    Context context = context_with("gpu0");
    Buffer<float> x(context, 64);
    Buffer<float> y(context, 64);
    const Buffer<float> sum(context, 1);
    std::ranges::fill(x.write(), 1);
    const Graph graph(context, [&] {
        axpy(context, 1, x, y);
        axpy(context, 2, x, y);
        context.submit(AnyKernel::builtin("reduce"), {}, y, sum);
    });
    graph.save(file("graph.json"));
    const Scenario scenario = load_scenario(file("graph.json"), file("toy.toml"));
    const Outcome outcome = simulate(scenario, {});
    // x and y go up, and y comes down, each once.
    EXPECT_EQ(std::ranges::count(outcome.run.spans, true, &Span::copy), 3);
    core::save_file(file("plan"), [&](std::FILE *out) { write_plan({scenario, outcome}, out); });

    graph.follow(file("plan"));
    graph.replay().wait();
    EXPECT_EQ(graph.info().devices, 2);
    EXPECT_EQ(sum.read()[0], 64 * 3);

    // gpu0 has no reduce, so that goes elsewhere.
    core::save_text(file("plan"), "\xef\xbb\xbf# by hand\r\n0 CPU0\r\n1 cpu0\r\n2 gpu0");
    graph.follow(file("plan"));
    graph.replay().wait();
    EXPECT_EQ(graph.info().devices, 1);
    EXPECT_EQ(sum.read()[0], 64 * 6);

    for (const auto &[text, cause] : std::map<std::string, std::string>{
             {"1 cpu0\n", "plan:1: job 1 comes before job 0"},
             {"0 cpu0\n0 cpu0\n", "plan:2: a line starts with a job's number"},
             {"0 tpu\n", "plan:1: unknown device 'tpu'"},
             {"0 cpu0\n", "places 1 jobs, but the graph has 3"}}) {
        core::save_text(file("plan"), text);
        EXPECT_THAT([&] { graph.follow(file("plan")); }, fails_with(EINVAL, cause));
    }
}

} // namespace
} // namespace het::sim
