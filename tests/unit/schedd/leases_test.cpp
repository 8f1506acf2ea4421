// SPDX-License-Identifier: MIT
// Contexts under a daemon. Its rival clients want what the test says, so nothing here is a race.
#include "unit/schedd/served.hpp"

#include <latch>

namespace het::schedd {
namespace {

using enum policy::Class;
using test::add_one;
using testing::Each;

constexpr std::size_t items = 1U << 16U;

class Leases : public Served {
protected:
    bool is_held(const std::string &device) {
        return eventually([&] {
            return use_of(interactive, device).state == static_cast<int>(board::ProgramState::held);
        });
    }

    /// Launches on a modelled device for one job of 10 ms.
    std::uint64_t launches_for(const Buffer<int> &x, const std::string &device) {
        test::Model &model = device == first->name ? *first : *second;
        model.seconds_per_item = 10e-3 / items;
        const std::uint64_t before = model.launches;
        context().submit(kernel, on(device, items), x.each()).wait();
        return model.launches - before;
    }

    /// Where a job goes that the first modelled device does twice as fast as the second.
    std::string choice(const Buffer<int> &x) {
        for (const het_estimate &estimate :
             context().explain(kernel.untyped(), {.range = items}, x)) {
            if (estimate.chosen != 0) {
                return estimate.device;
            }
        }
        return "";
    }
    void learn_models(const Buffer<int> &x) {
        first->seconds_per_item = 1e-6;
        second->seconds_per_item = 2e-6;
        for (const char *device : {"model1", "model0"}) {
            context().device(device).open();
            for (int run = 0; run < 5; ++run) {
                context().submit(kernel, on(device, items), x).wait();
            }
        }
    }

    const Kernel<InOut<int>> kernel = add_one();
};

// NOLINTNEXTLINE(misc-multiple-inheritance): how GoogleTest adds a parameter to a fixture
class OnEachDevice : public Leases, public testing::WithParamInterface<std::string> {};

TEST_P(OnEachDevice, WorkWaitsForAHigherClass) {
    const Buffer<int> x(context(), items);
    const Rival &rival = add_rival(GetParam(), cores);
    const Event job = context().submit(kernel, on(GetParam(), items), x.each());
    EXPECT_TRUE(is_held(GetParam()));
    EXPECT_FALSE(job.wait_for(30ms));
    rival.want(0);
    EXPECT_THAT(test::contents(x), Each(1));
}

TEST_P(OnEachDevice, AFrozenDaemonHoldsNothingForLong) {
    const Buffer<int> x(context(), items);
    add_rival(GetParam(), cores);
    const Event job = context().submit(kernel, on(GetParam(), items), x.each());
    EXPECT_TRUE(is_held(GetParam()));
    stop();
    EXPECT_TRUE(job.wait_for(60s));
}

TEST_P(OnEachDevice, AStoppedClientHoldsNothingForLong) {
    const Buffer<int> x(context(), items);
    Rival &rival = add_rival(GetParam(), cores);
    rival.answers = false;
    EXPECT_TRUE(context().submit(kernel, on(GetParam(), items), x.each()).wait_for(60s));
    rival.answers = true;
    EXPECT_TRUE(eventually([&] {
        return use_of(realtime, GetParam()).state == static_cast<int>(board::ProgramState::running);
    }));
}

INSTANTIATE_TEST_SUITE_P(Leases, OnEachDevice, testing::Values("cpu0", "model0", "model1"));

TEST_F(Leases, BatchesWaitTooAndAreCounted) {
    constexpr int jobs = 500;
    const Buffer<int> x(context(), 1);
    add_rival("cpu0", cores);
    for (int job = 0; job < jobs; ++job) {
        context().submit(kernel, on("cpu0", 1), x);
    }
    EXPECT_TRUE(is_held("cpu0"));
    EXPECT_FALSE(context().wait_for(30ms));
    remove_rivals();
    EXPECT_EQ(x.read()[0], jobs);
    EXPECT_TRUE(eventually([&] { return use_of(interactive, "cpu0").launches == jobs; }));
}

TEST_F(Leases, ALowerClassKeepsToTheCoresThatAreLeft) {
    add_rival("cpu0", cores - 1);
    std::atomic<int> inside = 0;
    std::atomic<bool> crowded = false;
    const auto visit = cpu_kernel("visit", [&](Item) {
        crowded = ++inside > 1 || crowded;
        std::this_thread::sleep_for(200us);
        --inside;
    });
    for (int round = 0; round < 3; ++round) {
        context()
            .submit(visit, {.range = 32, .group = 1, .device = context().device("cpu0")})
            .wait();
    }
    EXPECT_FALSE(crowded);
}

TEST_F(Leases, LaunchesAreCutOnlyWhileAHigherClassIsPresent) {
    const Buffer<int> x(context(), items);
    int runs = 0;
    for (const std::string device : {"model0", "model1"}) {
        for (int run = 0; run < 8; ++run) {
            launches_for(x, device);
        }
        EXPECT_EQ(launches_for(x, device), 1);
        add_rival(device, 0);
        EXPECT_THAT(launches_for(x, device), testing::AllOf(testing::Ge(100), testing::Le(220)));
        remove_rivals();
        EXPECT_TRUE(eventually([&] { return use_of(interactive, device).slice_s == 0; }));
        EXPECT_EQ(launches_for(x, device), 1);
        runs += 11;
    }
    EXPECT_THAT(test::contents(x), Each(runs));
}

TEST_F(Leases, AJobOnTheCoresStopsHalfWayForAHigherClass) {
    constexpr std::size_t count = 4000;
    const Buffer<int> x(context(), count);
    const Rival &rival = add_rival("cpu0", 0);
    std::atomic<std::size_t> done = 0;
    std::latch begun(1);
    std::latch held(1);
    const auto slow = cpu_kernel("slow", [&](Item i, InOut<int> values) {
        if (done++ == 0) {
            begun.count_down();
        }
        held.wait();
        std::this_thread::sleep_for(20us);
        ++values[i];
    });
    const Event job = context().submit(
        slow, {.range = count, .group = 1, .device = context().device("cpu0")}, x.each());
    begun.wait();
    rival.want(cores);
    EXPECT_TRUE(is_held("cpu0"));
    held.count_down();
    EXPECT_FALSE(job.wait_for(50ms));
    EXPECT_LT(done, count / 10);
    remove_rivals();
    EXPECT_THAT(test::contents(x), Each(1));
}

TEST_F(Leases, BuiltInsGiveTheSameResultInPieces) {
    constexpr std::size_t side = 300;
    std::vector<float> values(side * side);
    std::ranges::generate(values, [next = 0]() mutable { return static_cast<float>(next++ % 7); });
    const Buffer a(context(), values, side, side);
    first->seconds_per_item = 1e-3;
    const auto product_on = [&](const std::string &device) {
        const Buffer<float> c(context(), side, side);
        const Buffer<float> sum(context(), 1);
        context().submit(AnyKernel::builtin("gemm"), on(device), a, a, c);
        context().submit(AnyKernel::builtin("reduce"), on(device), a, sum);
        return std::pair(test::contents(c), sum.read()[0]);
    };
    const auto whole = product_on("cpu0");
    for (const std::string device : {"cpu0", "model0"}) {
        add_rival(device, 0);
        EXPECT_EQ(product_on(device), whole);
    }
    EXPECT_GT(first->launches, 3);
}

TEST_F(Leases, APieceThatFailsFailsItsJobAndNoOther) {
    const Buffer<int> x(context(), items);
    const Buffer<int> y(context(), items);
    add_rival("model1", 0);
    second->seconds_per_item = 10e-3 / items;
    const auto failing = cpu_kernel("failing", [](Item i, InOut<int>) {
        if (i == items / 2) {
            throw Error(EDOM, "half way");
        }
    });
    const Event job = context().submit(failing, on("model1", items), x.each());
    EXPECT_GT(launches_for(y, "model1"), 1);
    EXPECT_THAT([&] { job.wait(); }, test::fails_with(EDOM, "half way"));
    EXPECT_THAT(test::contents(y), Each(1));
}

TEST_F(Leases, DisplacedWorkMovesIfThatPays) {
    rig.engines.clear();
    const Buffer<int> x(context(), items);
    learn_models(x);
    EXPECT_EQ(choice(x), "model0");
    const Rival &rival = add_rival("model0", 1);
    EXPECT_EQ(context().submit(kernel, items, x).shares().at(0).device, std::string("model1"));
    rival.want(0);
    EXPECT_TRUE(eventually([&] { return choice(x) == "model0"; }));
}

TEST_F(Leases, TheMonitorsFiguresChangeADecision) {
    rig.engines.clear();
    const Buffer<int> x(context(), items);
    learn_models(x);
    // Now the second is only a little slower.
    second->seconds_per_item = 1.3e-6;
    for (int run = 0; run < 5; ++run) {
        context().submit(kernel, on("model1", items), x).wait();
    }
    EXPECT_EQ(choice(x), "model0");
    with_machine([](Machine &machine) {
        const auto now = Clock::now();
        machine.observe({{"model0", {}}}, now - 1s);
        machine.observe({{"model0", {.busy = 1s, .processes = {{getpid() + 1, 1s}}}}}, now);
    });
    EXPECT_TRUE(eventually([&] { return choice(x) == "model1"; }));
}

TEST_F(Leases, TheDriversCountsAreLoadOnTheProcessorBehindTheNode) {
    rig.engines.clear();
    const Buffer<int> x(context(), items);
    learn_models(x);
    const Uuid uuid = std::to_array(context().device("model0").info().uuid);
    const auto foreign = with_machine([&](Machine &machine) {
        const auto now = Clock::now();
        machine.take(Readings{.nodes = {{"accel3", uuid}}});
        machine.observe({{"accel3", {}}}, now - 1s);
        machine.observe({{"accel3", {.busy = 1s, .processes = {{getpid() + 1, 1s}}}}}, now);
        const auto devices = machine.usage().devices;
        return std::ranges::find(devices, uuid, &board::DeviceUse::uuid)->foreign;
    });
    EXPECT_EQ(foreign, 1);
}

TEST_F(Leases, ADeviceIsMeasuredOnceForTheMachine) {
    rig.engines.clear();
    context().device("model0").open();
    const double flops = context().device("model0").info().flops;
    close();
    first->launches = 0;
    EXPECT_TRUE(eventually([&] {
        close();
        return context().device("model0").info().profile_origin == HET_MEASURED;
    }));
    context().device("model0").open();
    EXPECT_EQ(context().device("model0").info().flops, flops);
    EXPECT_EQ(first->launches, 0);
}

TEST_F(Leases, AJobThatWaitsForItsOwnLowerClassWorkLendsItsClass) {
    Context urgent = test::make_context({.cpu_threads = cores});
    Context middle = test::make_context({.cpu_threads = cores});
    urgent.set_class(HET_CLASS_REALTIME);
    context().set_class(HET_CLASS_BATCH);
    const Buffer<int> x(context(), items);

    // The middle class fills the cores until the end, which leaves none for the batch.
    std::latch over(1);
    const auto blocked = cpu_kernel("blocked", [&](Item) { over.wait(); });
    middle.submit(blocked, {.range = 64, .group = 1});
    EXPECT_TRUE(eventually([&] { return use_of(interactive, "cpu0").client != 0; }));
    const Event background = context().submit(kernel, items, x.each());
    EXPECT_FALSE(background.wait_for(30ms));

    const auto waits = cpu_kernel("waits", [&](Item) { background.wait(); });
    EXPECT_TRUE(urgent.submit(waits, 1).wait_for(60s));
    over.count_down();
    EXPECT_TRUE(eventually([&] { return use_of(batch, "cpu0").client != 0; }));
}

TEST_F(Leases, TheDriverIsToldTheBestTermsOfAProcess) {
    const auto last_is = [&](const policy::Terms &terms) {
        return eventually([&] {
            return with_machine([&](const Machine &) {
                return !enforced.empty() && enforced.back() == std::pair(getpid(), terms);
            });
        });
    };
    context().set_class(HET_CLASS_BATCH, 25);
    EXPECT_TRUE(last_is({batch, 25}));
    test::make_context().set_class(HET_CLASS_REALTIME);
    EXPECT_TRUE(last_is({batch, 25}));
    close();
    EXPECT_TRUE(last_is({}));
    EXPECT_THAT([&] { context().set_class(HET_CLASS_BATCH, HET_MAX_WEIGHT + 1); },
                test::fails_with(EINVAL, "at most 10000"));
}

} // namespace
} // namespace het::schedd
