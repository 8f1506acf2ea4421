// SPDX-License-Identifier: MIT
// The modelled devices report the times that they are told to, so these tests measure nothing.
#include "support/eventually.hpp"
#include "unit/runtime/rig.hpp"

#include <latch>
#include <thread>

namespace het::test {
namespace {

constexpr std::size_t items = 1000;

class Placement : public WithModels {
protected:
    Placement() {
        rig.engines.clear();
        first->seconds_per_item = 1e-4;
        second->seconds_per_item = 1e-3;
    }

    void open_all() {
        for (const Device &device : context().devices()) {
            device.open();
        }
        // Otherwise a device would join only when a background thread has got round to it.
        context().explain(add_one().untyped(), {.range = items}, Buffer<int>(context(), items));
    }

    /// How many of the last ten of `count` runs went to `device`.
    template <class Run>
    static int late_runs_on(std::string_view device, int count, const Run &run) {
        int hits = 0;
        while (count-- > 0) {
            const bool hit = run().shares().at(0).device == device;
            hits += hit && count < 10 ? 1 : 0;
        }
        return hits;
    }

    Event on_resident_data(const Buffer<int> &x) { return context().submit(add_one(), items, x); }

    Event on_host_data(Buffer<int> &x) {
        x.update();
        return on_resident_data(x);
    }
};

TEST_F(Placement, LearnsWhichDeviceIsFasterAndNoticesWhenThatChanges) {
    open_all();
    const Buffer<int> x(context(), items);
    EXPECT_EQ(late_runs_on("model0", 30, [&] { return on_resident_data(x); }), 10);
    first->seconds_per_item = 1e-2;
    EXPECT_EQ(late_runs_on("model1", 30, [&] { return on_resident_data(x); }), 10);
    EXPECT_EQ(x.read()[0], 60);
}

TEST_F(Placement, ASlowLinkKeepsHostDataAwayButNotDataThatStays) {
    first->link_bytes_per_s = 1e3;
    open_all();
    Buffer<int> x(context(), items);
    EXPECT_EQ(late_runs_on("model1", 40, [&] { return on_host_data(x); }), 10);
    EXPECT_EQ(late_runs_on("model0", 60, [&] { return on_resident_data(x); }), 10);
}

TEST_F(Placement, ADeviceIsStartedOnlyOnceJobsHaveLostThatMuchTime) {
    first->start = core::Seconds(8 * 20); // a clear gain need cover only an eighth of it
    context().device("model1").open();
    const Buffer<int> x(context(), items);
    EXPECT_EQ(late_runs_on("model1", 10, [&] { return on_resident_data(x); }), 10);
    EXPECT_FALSE(first->opened);
    late_runs_on("model1", 30, [&] { return on_resident_data(x); });
    while (!first->opened) {
        std::this_thread::yield();
    }
}

TEST_F(Placement, AReplayTriesADeviceThatWasOnlyGuessedToBeSlow) {
    first->seconds_per_item = 1e-9;
    open_all();
    const Buffer<int> x(context(), items);
    context().submit(add_one(), on("model1", items), x).wait();
    const Graph graph(context(), [&] { on_resident_data(x); });
    for (int replay = 0; replay < 70; ++replay) {
        graph.replay().wait();
    }
    EXPECT_LT(graph.info().makespan_s, 0.1);
    EXPECT_EQ(x.read()[0], 71);
}

TEST(FirstCalls, AFewSmallJobsNeitherWaitForADeviceNorStartIt) {
    const auto model = std::make_shared<Model>();
    model->start = core::Seconds(0.3);
    model->seconds_per_item = 1e-12;
    Context context = make_context({.models = {model}});
    const Buffer<float> a(context, 32, 32);
    const Buffer<float> c(context, 32, 32);
    for (int call = 0; call < 100; ++call) {
        ASSERT_STREQ(gemm(context, a, a, c).shares().at(0).device, "cpu0");
    }
    EXPECT_FALSE(model->opened);
}

TEST_F(Placement, ASlowDeviceTakesOnlyWhatItFinishesBeforeTheFastOneCould) {
    second->seconds_per_item = 3e-4;
    open_all();
    const Buffer<int> x(context(), 40, items);
    for (int run = 0; run < 5; ++run) {
        context().submit(add_one(), on("model0", items), x.tile(0, 0, 1, items)).wait();
        context().submit(add_one(), on("model1", items), x.tile(0, 0, 1, items)).wait();
    }
    const auto launches_with = [&](std::uint64_t jobs) {
        const std::uint64_t before = second->launches;
        first->stalled = second->stalled = true;
        for (std::uint64_t row = 0; row < jobs; ++row) {
            context().submit(add_one(), items, x.tile(row, 0, 1, items));
        }
        first->stalled = second->stalled = false;
        context().wait();
        return second->launches - before;
    };
    EXPECT_EQ(launches_with(2), 0U);
    EXPECT_GT(launches_with(40), 0U);
}

TEST_F(Placement, ALinkToAPeerIsCheaperThanOneThroughTheHost) {
    first->has_peers = true;
    open_all();
    const Buffer<int> on_first(context(), items);
    const Buffer<int> on_second(context(), items);
    const auto look = cpu_kernel("look", [](Item, In<int>) {});
    context().submit(add_one(), on("model0", items), on_first).wait();
    context().submit(add_one(), on("model1", items), on_second).wait();
    EXPECT_EQ(context().explain(look.untyped(), {}, on_second).at(0).transfer_bytes,
              items * sizeof(int));
    EXPECT_EQ(context().explain(look.untyped(), {}, on_first).at(1).transfer_bytes,
              2 * items * sizeof(int));
}

TEST_F(Placement, AJobRunsWhereItsOutputIsWanted) {
    rig.engines = {"cpu"};
    second->seconds_per_item = 2e-4;
    first->link_bytes_per_s = second->link_bytes_per_s = 4e3;
    first->takes_source = second->takes_source = true;
    open_all();
    const auto fill =
        AnyKernel::opencl("fill", "kernel void fill(global int *x) { x[get_global_id(0)] = 1; }");
    const auto use = AnyKernel::opencl(
        "use", "kernel void use(global const volatile int *x) { x[get_global_id(0)]; }");
    for (const char *consumer : {"model0", "model1"}) {
        const Buffer<int> x(context(), items);
        for (int run = 0; run < 5; ++run) {
            context().submit(fill, on("model0", items), x.as(HET_WRITE));
            context().submit(fill, on("model1", items), x.as(HET_WRITE)).wait();
        }
        // The gate keeps the producer from being placed before its consumer is known.
        std::latch open(1);
        const Event gate =
            context().submit(cpu_kernel("gate", [&](Item) { open.wait(); }), on("cpu0"));
        const Event producer =
            context().submit(fill, {.range = items, .after = {gate.get()}}, x.as(HET_WRITE));
        context().submit(use, on(consumer, items), x);
        open.count_down();
        EXPECT_STREQ(producer.shares().at(0).device, consumer);
    }
}

TEST_F(Placement, TheCriticalPathGoesFirst) {
    second->seconds_per_item = 1;
    open_all();
    std::vector<int> order;
    const auto step = cpu_kernel("step", [&](Item i, int name, InOut<int>) {
        if (i == 0) {
            order.push_back(name);
        }
    });
    const Buffer<int> x(context(), 10);
    for (const char *device : {"model0", "model1", "model0", "model1"}) {
        context().submit(step, on(device, items), 0, x).wait();
    }
    context().submit(step, on("model0", items), 0, x).wait();
    order.clear();
    first->stalled = true;
    for (int name = 0; name < 10; ++name) {
        context().submit(step, items, name, x.tile(0, name, 1, 1));
    }
    for (int more = 0; more < 30; ++more) {
        context().submit(step, items, 9, x.tile(0, 9, 1, 1));
    }
    first->stalled = false;
    context().wait();
    // Two jobs fill the device's window before the rest is known.
    EXPECT_THAT(std::span(order).first(5), testing::ElementsAre(0, 1, 9, 9, 9));
}

TEST_F(Placement, UnderADeadlineTheFrugalDeviceIsTakenIfItIsInTime) {
    first->units = 100;
    first->kind = second->kind = HET_DEVICE_GPU;
    open_all();
    const Buffer<int> x(context(), items);
    for (const char *device : {"model0", "model1"}) {
        context().submit(add_one(), on(device, items), x).wait();
    }
    const auto device_for = [&](double deadline) -> std::string {
        return context()
            .submit(add_one(), {.range = items, .deadline_s = deadline}, x)
            .shares()
            .at(0)
            .device;
    };
    EXPECT_EQ(device_for(100), "model1");
    EXPECT_EQ(device_for(0.9), "model0");
    EXPECT_EQ(device_for(0.001), "model0");
}

TEST_F(Placement, WhatIsLearnedIsKept) {
    const Scratch scratch;
    rig.store = scratch.path() / "profiles.db";
    {
        open_all();
        const Buffer<int> x(context(), items);
        late_runs_on("model0", 30, [&] { return on_resident_data(x); });
    }
    close();
    EXPECT_EQ(context().device("model0").info().profile_origin, HET_MEASURED);
    const Buffer<int> x(context(), items);
    const auto estimates = context().explain(add_one().untyped(), {.range = items}, x);
    ASSERT_EQ(estimates.size(), 2U);
    EXPECT_TRUE(estimates[0].chosen);
    EXPECT_NEAR(estimates[0].run_s, 0.1, 1e-3);
    EXPECT_EQ(estimates[0].time_origin, HET_MEASURED);
    EXPECT_THAT(estimates[1].reason, testing::HasSubstr("runs the kernel more slowly"));
}

TEST_F(Placement, ADeviceWithoutAVariantIsNotEligibleAndExplainSaysSo) {
    rig.engines = {"cpu"};
    const auto source_only = Kernel<>::cuda("nothing", "__global__ void nothing() {}").untyped();
    for (const het_estimate &estimate : context().explain(source_only, {})) {
        EXPECT_FALSE(estimate.eligible);
        EXPECT_THAT(estimate.reason, testing::HasSubstr("no CPU variant"));
    }
    EXPECT_THAT([&] { context().submit(source_only, {}).wait(); },
                fails_with(ENOTSUP, "model1/model: "));
}

using SlowCommands = WithModels;

TEST_F(SlowCommands, AreSentInBatchesAndFurtherAhead) {
    constexpr int jobs = 100;
    first->null_command = core::Seconds(3e-4);
    first->fuses = true;
    first->seconds_per_item = 3e-4 / items;
    Buffer<int> counts(context(), items);
    const auto kernel = add_one();
    const auto submit_all = [&] {
        for (int job = 0; job < jobs; ++job) {
            context().submit(kernel, on("model0", items), counts);
        }
    };
    submit_all();
    context().wait();

    first->stalled = true;
    const std::uint64_t issued = first->issued;
    const std::uint64_t quiet = first->quiet;
    submit_all();
    // With quick commands, the device would have 2 ms of these, each with a fence.
    EXPECT_TRUE(eventually([&] { return first->issued - issued >= jobs; }));
    first->stalled = false;
    EXPECT_THAT(counts.read(), testing::Each(2 * jobs));
    EXPECT_GT(first->quiet - quiet, jobs / 2);
}

TEST(Devices, CoresThatTwoEnginesReachAreOneDevice) {
    const Context context = make_context({.engines = {"cpu", "opencl"}});
    int processors = 0;
    for (const Device &device : context.devices()) {
        processors += device.info().kind == HET_DEVICE_CPU ? 1 : 0;
    }
    EXPECT_EQ(processors, 1);
    EXPECT_STREQ(context.device("CPU0").info().engines, "cpu,opencl");
    EXPECT_STREQ(context.device("cpu0/OpenCL").info().engine, "opencl");
    EXPECT_THAT([&] { std::ignore = context.device("tpu"); },
                fails_with(ENOENT, "cpu0 (cpu,opencl)"));
}

} // namespace
} // namespace het::test
