// SPDX-License-Identifier: MIT
// The modelled devices report the times that they are told to, so these tests measure nothing.
#include "unit/runtime/rig.hpp"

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
    first->start = core::Seconds(20);
    context().device("model1").open();
    const Buffer<int> x(context(), items);
    EXPECT_EQ(late_runs_on("model1", 10, [&] { return on_resident_data(x); }), 10);
    EXPECT_FALSE(first->opened);
    late_runs_on("model1", 30, [&] { return on_resident_data(x); });
    while (!first->opened) {
        std::this_thread::yield();
    }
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
    const auto source_only = AnyKernel::opencl("nothing", "kernel void nothing() {}");
    for (const het_estimate &estimate : context().explain(source_only, {})) {
        EXPECT_FALSE(estimate.eligible);
        EXPECT_THAT(estimate.reason, testing::HasSubstr("no CPU variant"));
    }
    EXPECT_THAT([&] { context().submit(source_only, {}).wait(); },
                fails_with(ENOTSUP, "model1/model: "));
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
