// SPDX-License-Identifier: MIT
#include "fake_driver.hpp"

namespace het::devd {
namespace {

using testing::Each;

TEST(Gpu, AWorkerRunsCudaSourceAndItsFaultSparesOtherContexts) {
    if (std::ranges::count(processor_names(), "gpu0") == 0) {
        GTEST_SKIP() << "this machine has no gpu0/cuda";
    }
    constexpr std::uint64_t size = 1U << 20U;
    constexpr FakeDriver::Where a{.context = 1};
    constexpr FakeDriver::Where b{.context = 2};
    constexpr std::string_view source = R"(
__global__ void act(float *x, float step) {
    if (step < 0) __trap();
    x[blockIdx.x * blockDim.x + threadIdx.x] += step;
})";
    Processor processor(
        {.device = {"gpu0"}, .device_bytes = 3 * size * sizeof(float), .worker = {HET_DEVD}});
    if ((processor.hello().features & HET_FEATURE_CUDA) == 0) {
        GTEST_SKIP() << "this machine has no gpu0/cuda";
    }
    FakeDriver driver(processor);
    const auto act = [&](float step) {
        het_cmd_launch launch = launch_of("", 2);
        launch.program = launch.dims = 1;
        launch.range[0] = size;
        return driver.run(a, HET_OP_LAUNCH, launch, view_of(1, 1, size), scalar_of(step));
    };
    const auto add = [&](FakeDriver::Where where) {
        return driver.run(where, HET_OP_LAUNCH, launch_of("axpy", 3), scalar_of(1),
                          view_of(1, 1, size), view_of(2, 1, size));
    };
    std::vector<float> ones(size, 1);
    for (const auto where : {a, b}) {
        ASSERT_EQ(driver.alloc(where, 1, 1, size), 0);
        ASSERT_EQ(driver.alloc(where, 2, 1, size), 0);
        ASSERT_EQ(driver.move(where, HET_OP_UPLOAD, 1, ones), 0);
        ASSERT_EQ(add(where), 0) << driver.text;
    }
    ASSERT_EQ(driver.run(a, HET_OP_LOAD,
                         het_cmd_load{1, "act", DRM_HET_LANGUAGE_CUDA, 0,
                                      FakeDriver::address(source.data()), source.size()}),
              0)
        << driver.text;
    ASSERT_EQ(act(2), 0) << driver.text;
    ASSERT_EQ(add(a), 0) << driver.text;
    ASSERT_EQ(add(b), 0) << driver.text;
    EXPECT_THAT(driver.contents(a, 2, size), Each(4));
    EXPECT_GT(processor.store().evictions(), 0);

    EXPECT_EQ(act(-1), EFAULT);
    EXPECT_EQ(driver.move(a, HET_OP_DOWNLOAD, 1, ones), ENODATA);
    ASSERT_EQ(add(b), 0) << driver.text;
    EXPECT_THAT(driver.contents(b, 2, size), Each(3));
}

TEST(Gpu, RegisteredPagesAreCopiedDirectlyAroundQueuedLaunches) {
    if (std::ranges::count(processor_names(), "gpu0") == 0) {
        GTEST_SKIP() << "this machine has no gpu0/cuda";
    }
    constexpr std::uint64_t size = 40U << 20U; // several pieces
    Processor processor({.device = {"gpu0"}});
    FakeDriver driver(processor);
    const auto own = driver.register_memory({}, 1, 1, size);
    const std::span values(own.get(), size);
    std::ranges::fill(values, 1);
    ASSERT_EQ(driver.alloc({}, 2, 1, size), 0);
    ASSERT_EQ(driver.alloc({}, 3, 1, size), 0);
    driver.post({}, HET_OP_BLIT, het_cmd_blit{1, 2, {0, 0, 1, size}});
    for (int round = 0; round < 50; ++round) {
        driver.post({}, HET_OP_LAUNCH, launch_of("axpy", 3), scalar_of(1), view_of(2, 1, size),
                    view_of(3, 1, size));
    }
    ASSERT_EQ(driver.run({}, HET_OP_BLIT, het_cmd_blit{3, 1, {0, 0, 1, size}}), 0) << driver.text;
    EXPECT_EQ(std::ranges::count(values, 50), size);
}

} // namespace
} // namespace het::devd
