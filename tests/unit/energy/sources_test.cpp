// SPDX-License-Identifier: MIT
#include "device/energy/kernel_model.hpp"
#include "device/energy/meter.hpp"
#include "tree.hpp"

namespace het::core::energy {
namespace {

using namespace std::chrono_literals;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::Pair;

std::vector<std::pair<double, double>> states_of(const std::optional<policy::EnergyModel> &model) {
    std::vector<std::pair<double, double>> states;
    for (const auto &state : model.value_or(policy::EnergyModel{}).states) {
        states.emplace_back(state.capacity, state.power.value);
    }
    return states;
}

TEST(KernelModel, IsThatOfTheCoresDomainTimesTheCores) {
    const test::Tree tree;
    tree.domain("cpu0", "0-3,8");
    tree.state("cpu0", 1'400'000, 380, 200'000);
    tree.state("cpu0", 900'000, 250, 100'000);
    tree.state("cpu0", 500'000, 130, 95'000, 1);
    tree.domain("cpu4", "4-7");
    tree.state("cpu4", 2'400'000, 1024, 1'800'000);
    EXPECT_THAT(states_of(kernel_cpu_model(tree.path(), 8, 5)),
                ElementsAre(Pair(250, DoubleEq(0.5)), Pair(380, DoubleEq(1))));
    EXPECT_THAT(states_of(kernel_cpu_model(tree.path(), 5, 1)),
                ElementsAre(Pair(1024, DoubleEq(1.8))));
    EXPECT_FALSE(kernel_cpu_model(tree.path(), 9, 1));
}

TEST(KernelModel, OtherDevicesGoByFrequency) {
    const test::Tree tree;
    tree.domain("0000:01:00.0", "");
    tree.state("0000:01:00.0", 200'000, 0, 1'000'000);
    tree.state("0000:01:00.0", 800'000, 0, 6'000'000);
    EXPECT_THAT(states_of(kernel_device_model(tree.path(), "0000:01:00.0")),
                ElementsAre(Pair(DoubleEq(256), DoubleEq(1)), Pair(DoubleEq(1024), DoubleEq(6))));
    EXPECT_FALSE(kernel_device_model(tree.path(), "0000:02:00.0"));
}

TEST(KernelModel, OneThatIsNotInRealWattsOrIsDamagedIsNone) {
    const test::Tree tree;
    tree.state("cpu0", 1'000'000, 1024, 1000);
    for (const char *flags : {"0", "0x5", "what"}) {
        tree.domain("cpu0", "0", flags);
        EXPECT_FALSE(kernel_cpu_model(tree.path(), 0, 1)) << flags;
    }
    tree.domain("cpu0", "0", "0x3");
    EXPECT_TRUE(kernel_cpu_model(tree.path(), 0, 1));
    tree.state("cpu0", 500'000, 512, -1);
    EXPECT_FALSE(kernel_cpu_model(tree.path(), 0, 1));
}

TEST(Rapl, SumsThePackagesOnlyAndAcrossWraps) {
    const test::Tree tree;
    constexpr std::uint64_t range = 10'000'000;
    tree.zone("intel-rapl:0", "package-0", range);
    tree.zone("intel-rapl:1", "package-1", range);
    tree.zone("intel-rapl:0:0", "core", range);
    tree.zone("intel-rapl:2", "psys", range);
    tree.zone("intel-rapl-mmio:0", "package-0", range);
    const auto counter = open_rapl(tree.path());
    ASSERT_TRUE(counter);
    for (std::uint64_t step = 1; step <= 9; ++step) {
        for (const char *zone :
             {"intel-rapl:0", "intel-rapl:0:0", "intel-rapl:2", "intel-rapl-mmio:0"}) {
            tree.count(zone, step * 7'000'000 % range);
        }
        tree.count("intel-rapl:1", step * 3'000'000 % range);
        EXPECT_DOUBLE_EQ(counter->read().value, 10.0 * static_cast<double>(step));
    }
    tree.put("sys/class/powercap/intel-rapl:1/energy_uj", "");
    EXPECT_THROW(counter->read(), Error);
    EXPECT_FALSE(open_rapl(tree.path()));
    EXPECT_FALSE(open_rapl(tree.path() / "nothing"));
}

TEST(Nvml, FindsTheGpuByItsUuid) {
    constexpr std::array<std::uint8_t, 16> uuid{0, 1, 2,  3,  4,  5,  6,  7,
                                                8, 9, 10, 11, 12, 13, 14, 255};
    EXPECT_FALSE(open_nvml(uuid, "libhet-none.so"));
    EXPECT_FALSE(open_nvml({1}, FAKE_NVML));
    const auto counter = open_nvml(uuid, FAKE_NVML);
    ASSERT_TRUE(counter);
    const Joules before = counter->read();
    EXPECT_DOUBLE_EQ((counter->read() - before).value, 1.5);
    EXPECT_THROW(counter->read(), Error);
}

/// The ticks, counted from 1, at which windows end before the meter sleeps.
std::vector<int> ends_of(const std::function<Activity(int)> &activity_at) {
    Windows windows;
    std::vector<int> ends;
    for (int tick = 1; tick < 100; ++tick) {
        const auto decision = windows.tick(activity_at(tick));
        if (decision != Windows::Decision::open) {
            windows.close();
            ends.push_back(tick);
        }
        if (decision == Windows::Decision::close_and_sleep) {
            break;
        }
    }
    return ends;
}

TEST(Windows, EndEachSecondOfWorkThenOnceSettledThenAfterARest) {
    EXPECT_THAT(
        ends_of([](int tick) { return Activity{{{7, std::min(tick, 25) * 100ms}}, tick < 25}; }),
        ElementsAre(10, 20, 27, 32));
}

TEST(Windows, NeverEndInTheMiddleOfALongKernel) {
    EXPECT_THAT(ends_of([](int tick) { return Activity{{{7, tick / 35 * 3500ms}}, tick < 70}; }),
                ElementsAre(35, 72, 77));
}

TEST(Windows, EndInSparseWorkToo) {
    EXPECT_THAT(ends_of([](int tick) { return Activity{{{7, std::min(tick, 45) * 1ms}}}; }),
                ElementsAre(20, 40, 47, 52));
}

TEST(Meter, SleepsWhileTheDeviceIsIdleAndReportsALostCounter) {
    struct Counting final : Counter {
        explicit Counting(std::atomic<int> &all) : readings(all) {}
        Joules read() override {
            if (readings < 0) {
                throw Error(EIO, "gone");
            }
            return {1.0 * ++readings};
        }
        std::atomic<int> &readings;
    };
    std::atomic<int> readings{0};
    std::atomic<int> windows{0};
    std::atomic<int> failures{0};
    std::atomic<bool> working{false};
    const auto reaches = [](const std::atomic<int> &count, int wanted) {
        for (const auto limit = Clock::now() + 60s; count < wanted && Clock::now() < limit;) {
            std::this_thread::sleep_for(1ms);
        }
        return count == wanted;
    };
    Meter meter;
    meter.start({[&] { return std::make_unique<Counting>(readings); },
                 [&] { return Activity{.working = working}; },
                 [&](const policy::Window &) { ++windows; }, [&](const Error &) { ++failures; }},
                1ms);
    ASSERT_TRUE(reaches(windows, 2));
    std::this_thread::sleep_for(50ms);
    EXPECT_EQ(readings, 3);
    readings = -1;
    working = true;
    meter.wake();
    EXPECT_TRUE(reaches(failures, 1));
}

} // namespace
} // namespace het::core::energy
