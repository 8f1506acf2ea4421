// SPDX-License-Identifier: MIT
#include "engines/fixture.hpp"

namespace het::test {
namespace {

/// A fault loses the process's CUDA context, so this runs in a process of its own.
int survives_a_fault(Context &context, Device gpu) {
    std::vector<float> ones(100, 1);
    const Buffer x(context, ones);
    const Buffer<float> only_there(context, 100);
    const Buffer<float> y(context, 100);
    axpy(context, 1, x, only_there, {.device = gpu}).wait();
    const Event event = context.submit(
        Kernel<>::cuda("trap", "__global__ void trap() { __trap(); }"), {.device = gpu});
    const bool failed = het_event_wait(event.get()) == -ENODEV;
    const bool lost = het_buffer_acquire(only_there.get(), nullptr, HET_READ) == -ENODEV;
    axpy(context, 2, x, y);
    return failed && lost && y.read()[99] == 2 ? 0 : 1;
}

TEST(CudaDeathTest, AFaultLosesTheDeviceAndWhatOnlyItHeld) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    Context context = make_context({.engines = {"cpu", "cuda"}});
    het_device *gpu = nullptr;
    if (het_device_find(context.get(), "gpu0/cuda", &gpu) != 0) {
        GTEST_SKIP() << "this machine has no gpu0/cuda";
    }
    EXPECT_EXIT(_exit(survives_a_fault(context, Device(gpu))), testing::ExitedWithCode(0), "");
}

} // namespace
} // namespace het::test
