// SPDX-License-Identifier: MIT
// What goes wrong behind an accel node, as a program sees it.
#include "base/sysfs.hpp"
#include "engines/fixture.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace het::test {
namespace {

using testing::Each;

/// A het-devd of the test's own, on the local transport.
class Daemon {
public:
    static constexpr std::uint8_t mark = 0x7e;

    explicit Daemon(std::string last = "--uuid=7e000000000000000000000000000000") {
        std::array<std::string, 3> words{"het-devd", "--local", "--device=cpu0/cpu"};
        const std::array<char *, 5> args{words[0].data(), words[1].data(), words[2].data(),
                                         last.data(), nullptr};
        if (posix_spawnp(&pid_, args[0], nullptr, nullptr, args.data(), environ) != 0) {
            throw std::runtime_error("can't start het-devd");
        }
    }
    Daemon(const Daemon &) = delete;
    Daemon &operator=(const Daemon &) = delete;
    ~Daemon() {
        if (pid_ != 0) {
            kill(pid_, SIGKILL);
            wait();
        }
    }

    int wait() {
        int status = 0;
        waitpid(std::exchange(pid_, 0), &status, 0);
        return status;
    }

    /// A new context, once it has the daemon's device.
    [[nodiscard]] std::pair<Context, Device> await() const {
        while (waitpid(pid_, nullptr, WNOHANG) == 0) {
            Context context = make_context({.engines = {"cpu", "accel"}});
            for (const Device &device : context.devices()) {
                if (device.info().uuid[0] == mark && device.info().uuid[1] == 0) {
                    return {std::move(context), device};
                }
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        }
        throw std::runtime_error("het-devd has ended");
    }

private:
    pid_t pid_ = 0;
};

class Accel : public testing::Test {
protected:
    void SetUp() override {
        if (getenv("HET_TEST_GUEST") == nullptr) {
            GTEST_SKIP() << "only the test VM's own devices may be broken";
        }
    }
};

TEST_F(Accel, JobsMoveOnWhenTheDaemonIsKilledAndANewContextFindsItsSuccessor) {
    // Large enough to be copied through its pointer.
    std::vector<float> ones(1U << 17U, 1);
    std::string name;
    {
        auto daemon = std::make_unique<Daemon>();
        auto [context, device] = daemon->await();
        name = device.info().name;
        const Buffer x(context, ones);
        const Buffer<float> only_there(context, 1);
        const Buffer<float> scratch(context, ones.size());
        const Buffer<float> y(context, ones.size());
        reduce(context, x, only_there, HET_SUM, {.device = device}).wait();
        daemon.reset();

        EXPECT_EQ(het_event_wait(axpy(context, 1, x, scratch, {.device = device}).get()), -ENODEV);
        EXPECT_EQ(het_buffer_acquire(only_there.get(), nullptr, HET_READ), -ENODEV);
        const Event elsewhere = axpy(context, 2, x, y);
        EXPECT_THAT(contents(y), Each(2));
        EXPECT_NE(elsewhere.shares().at(0).device, name);
    }
    Daemon successor;
    {
        auto [context, device] = successor.await();
        EXPECT_EQ(device.info().name, name);
        const Buffer x(context, ones);
        const Buffer<float> y(context, ones.size());
        axpy(context, 3, x, y, {.device = device});
        EXPECT_THAT(contents(y), Each(3));
    }
    EXPECT_EQ(Daemon("--remove").wait(), 0);
    EXPECT_EQ(successor.wait(), 0);
    EXPECT_FALSE(std::filesystem::exists("/dev/accel/" + name));
}

TEST_F(Accel, ALaunchThatTheDeviceRefusesChangesNothing) {
    Context context = make_context({.engines = {"cpu", "accel"}});
    const Job there{.range = 1, .group = 1, .device = context.device("accel0")};
    const auto kernel = AnyKernel::opencl("fill", R"(
kernel void fill(global float *x, local float *near) { *near = 5; *x = *near; })");
    Buffer<float> x(context, 1);
    x.write()[0] = 3;
    EXPECT_THAT(
        [&] { context.submit(kernel, there, View(x).as(HET_WRITE), Local{1U << 30U}).wait(); },
        fails_with(EINVAL, "local memory"));
    EXPECT_EQ(x.read()[0], 3);
    context.submit(kernel, there, x, Local{4});
    EXPECT_EQ(x.read()[0], 5);
}

TEST_F(Accel, LargeBuffersAreComputedOnInPlaceUntilAProgramsKernelTakesThem) {
    constexpr std::size_t size = 1U << 20U;
    Context context = make_context({.engines = {"cpu", "accel"}});
    const Job there{.device = context.device("accel0")};
    const auto copied = [] { return core::read_value<long>("/sys/class/accel/accel0/bytes_down"); };
    const auto twice = AnyKernel::opencl(
        "twice", "kernel void twice(global float *y) { y[get_global_id(0)] *= 2; }");
    std::vector<float> values(size, 1);
    const Buffer x(context, std::span(values), 1, size, HET_BUFFER_PINNED);
    Buffer<float> y(context, size);

    axpy(context, 1, x, y, there).wait();
    const auto before = copied();
    y.update()[5] = 10;
    axpy(context, 2, x, y, there);
    EXPECT_EQ(y.read()[5], 12);
    EXPECT_EQ(y.read()[size - 1], 3);
    EXPECT_EQ(copied(), before);

    axpy(context, 1, x, y, there);
    context.submit(twice, Job{.range = size, .device = there.device}, y);
    axpy(context, 1, x, y, there);
    y.update()[6] = 0;
    axpy(context, 1, x, y, there);
    EXPECT_THAT(y.read().subspan(4, 3), testing::ElementsAre(10, 28, 1));
    EXPECT_NE(copied(), before);
}

TEST_F(Accel, AJobsEnergyIsByTheDevicesOwnModel) {
    Context context = make_context({.engines = {"cpu", "accel"}});
    const auto milliwatts = [](const std::string &name) {
        return core::read_value<double>("/sys/class/accel/accel0/" + name).value_or(-1);
    };
    const Device device = context.device("accel0");
    const Buffer<float> x(context, 256, 256);
    const Buffer<float> y(context, 256, 256);
    const auto share = gemm(context, x, x, y, {}, {.device = device}).shares().at(0);
    EXPECT_STREQ(device.info().energy_source, "device");
    EXPECT_NEAR(share.joules / share.seconds, (milliwatts("busy_mw") - milliwatts("idle_mw")) / 1e3,
                1e-3);
}

TEST_F(Accel, AKernelWithAWildPointerFailsAlone) {
    Context context = make_context({.engines = {"cpu", "accel"}});
    const Job there{.range = 1, .device = context.device("accel0")};
    const auto kernel = AnyKernel::opencl("act", R"(
kernel void act(global float *x, ulong wild) { *(wild ? (global float *)wild : x) += 1; })");
    const Buffer<float> kept(context, 1);
    const Buffer<float> spoiled(context, 1);
    context.submit(kernel, there, kept, std::uint64_t{0});
    const Event stray = context.submit(kernel, there, spoiled, std::uint64_t{8});
    context.submit(kernel, there, kept, std::uint64_t{0});
    EXPECT_THAT([&] { stray.wait(); }, fails_with(EFAULT, "outside its 1x1 view"));
    EXPECT_EQ(kept.read()[0], 2);
}

} // namespace
} // namespace het::test
