// SPDX-License-Identifier: MIT
// Profiles, energy models and the store, as a program sees them.
#include "api/boundary.hpp"
#include "engines/cpu/cores.hpp"
#include "support/model_device.hpp"
#include "tree.hpp"

namespace het::test {
namespace {

using namespace std::chrono_literals;
using core::Clock;
using testing::HasSubstr;

class Learning : public testing::Test {
protected:
    Learning() { options.system_root = tree.path(); }

    [[nodiscard]] Context open() const {
        return Context(new het_context{std::make_shared<core::Runtime>(options)});
    }
    [[nodiscard]] std::pair<std::string, double> cpu_model() const {
        const auto info = open().device("cpu0").info();
        return {info.energy_source, info.busy_watts};
    }
    void configure(const std::string &text) {
        tree.put("energy.toml", text);
        options.energy_file = tree.path() / "energy.toml";
    }
    static void small_job(Context &context) {
        const Buffer<float> x(context, 8);
        const Buffer<float> y(context, 8);
        axpy(context, 2, x, y).wait();
    }

    Tree tree;
    core::RuntimeOptions options{.engines = {"cpu"}, .cpu_threads = 2};
};

TEST_F(Learning, ABetterSourceOfEnergyModelsComesFirst) {
    EXPECT_THAT(cpu_model(), testing::Pair("default", 16));
    configure("[devices.cpu0]\nbusy_watts = 42");
    EXPECT_THAT(cpu_model(), testing::Pair("file", 42));
    tree.domain("cpu0", "0-8191");
    tree.state("cpu0", 1'000'000, 1024, 1'500'000);
    EXPECT_THAT(cpu_model(), testing::Pair("kernel", 3));

    const core::cpu::Cluster cluster;
    core::Topology topology(nullptr);
    topology.add_cores(cluster, 0);
    core::Processor &cpu = topology.processors().front();
    const auto &added = cpu.backends.front()->model.added_power;
    cpu.power.fit = {.idle = {10}, .added = {{99, {5}}}, .typical = {5}};
    topology.configure({.devices = {{"cpu0", {{{.states = {{.power = {42}}}}}}}}});
    EXPECT_EQ(cpu.energy.states.back().power.value, 15);
    EXPECT_EQ(added.at(99).value, 5);
    cpu.power.from_kernel = {.states = {{.power = {3}}}};
    topology.choose_energy(cpu);
    EXPECT_EQ(cpu.energy.states.back().power.value, 3);
    EXPECT_TRUE(added.empty());
    topology.follow({.devices = {{"cpu0", {{{.states = {{.power = {7}}}}}}}}});
    EXPECT_EQ(cpu.energy.states.back().power.value, 7);
}

TEST_F(Learning, ABadFileIsAWarningWithItsLine) {
    configure("[devices.cpu0]\nbusy_wats = 42");
    EXPECT_THAT(het_context_warning(open().get()),
                HasSubstr("energy.toml:2: devices.cpu0.busy_wats"));
    EXPECT_EQ(cpu_model().first, "default");
}

TEST_F(Learning, PowerIsFittedFromRaplAndKept) {
    options.store = tree.path() / "profiles.db";
    constexpr std::uint64_t range = 1'000'000'000;
    tree.zone("intel-rapl:0", "package-0", range);
    {
        const std::jthread package([&](const std::stop_token &stop) {
            for (std::uint64_t count = 0; !stop.stop_requested(); count += 50'000) {
                tree.count("intel-rapl:0", count % range);
                std::this_thread::sleep_for(5ms);
            }
        });
        Context context = open();
        const Device cpu = context.device("cpu0");
        const auto nap = cpu_kernel("nap", [](Item) { std::this_thread::sleep_for(400ms); });
        for (int round = 0; round < 30 && cpu.info().energy_origin != HET_MEASURED; ++round) {
            context.submit(nap, 1).wait();
            std::this_thread::sleep_for(900ms);
        }
    }
    remove_all(tree.path() / "sys");
    const auto info = open().device("cpu0").info();
    EXPECT_STREQ(info.energy_source, "rapl");
    EXPECT_EQ(info.energy_origin, HET_MEASURED);
    EXPECT_GT(info.busy_watts, 0);
}

TEST_F(Learning, AStoreThatCannotBeWrittenIsToldWhileTheProgramRuns) {
    tree.put("file", "");
    options.store = tree.path() / "file" / "profiles.db";
    Context context = open();
    small_job(context);
    EXPECT_THAT(het_context_warning(context.get()), HasSubstr("profiles.db: Not a directory"));
    context.device("cpu0").open();
    context.get()->runtime->close();
    EXPECT_EQ(het_context_warning(context.get()), nullptr);
}

TEST_F(Learning, ALongRunSavesBeforeItEnds) {
    options.store = tree.path() / "profiles.db";
    options.save_every = 10ms;
    Context context = open();
    for (const auto limit = Clock::now() + 60s; core::load_profiles(options.store).empty();) {
        ASSERT_LT(Clock::now(), limit);
        small_job(context);
    }
}

TEST_F(Learning, AProfileIsKeptUntilTheHardwareChanges) {
    options.store = tree.path() / "profiles.db";
    double latency = 0;
    {
        const Context context = open();
        context.device("cpu0").open();
        latency = context.device("cpu0").info().memory_latency_s;
    }
    const auto kept = open().device("cpu0").info();
    EXPECT_EQ(kept.probe_origin, HET_MEASURED);
    EXPECT_EQ(kept.memory_latency_s, latency);
    options.cpu_threads = 1;
    EXPECT_EQ(open().device("cpu0").info().profile_origin, HET_MODELLED);
}

TEST_F(Learning, ADeviceThatTakesNoSourceKeepsDefaultsThatSaySo) {
    const Context context = make_context({.models = {std::make_shared<Model>()}});
    context.device("model0").open();
    const auto info = context.device("model0").info();
    EXPECT_EQ(info.profile_origin, HET_MEASURED);
    EXPECT_EQ(info.probe_origin, HET_MODELLED);
    EXPECT_EQ(info.float64_flops, info.flops / 2);
}

TEST_F(Learning, UnlikeCoresAreDevicesThatKeepToTheirCores) {
    const auto cpus = core::allowed_cpus();
    if (cpus.size() < 2) {
        GTEST_SKIP() << "this process has one core";
    }
    options.engines = {"cpu", "opencl"};
    options.clusters = {{{cpus[1]}, 1, 1024}, {{cpus[0]}, 1, 512}};
    Context context = open();
    const auto where = cpu_kernel("where", [](Item i, Out<int> cpu) { cpu[i] = sched_getcpu(); });
    const Buffer<int> places(context, 1000);
    for (const auto &[name, cpu] : {std::pair("cpu0", cpus[1]), std::pair("cpu1", cpus[0])}) {
        const auto event =
            context.submit(where, {.range = 1000, .device = context.device(name)}, places.each());
        EXPECT_EQ(event.shares().at(0).bytes_moved, 0U);
        EXPECT_THAT(places.read(), testing::Each(static_cast<int>(cpu)));
    }
    const auto little = context.device("cpu1").info();
    EXPECT_STREQ(little.engines, "cpu");
    EXPECT_EQ(little.capacity, 512U);
    EXPECT_EQ(little.busy_watts, 2);

    context.submit(where, 1000, places.each());
    EXPECT_THAT(places.read(), testing::Each(testing::AnyOf<int, int>(cpus[0], cpus[1])));
}

} // namespace
} // namespace het::test
