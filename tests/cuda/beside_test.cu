// SPDX-License-Identifier: MIT
// het inside a program that uses CUDA itself.
#include <gmock/gmock.h>

#include <het/het.hpp>

#ifdef __CUDACC__

#include <atomic>
#include <thread>

namespace {

using namespace std::chrono_literals;
using testing::Each;

struct AddOne {
    HET_HOST_DEVICE void operator()(het::Item i, het::InOut<float> x) const { x[i] += 1; }
};

struct Stray {
    HET_HOST_DEVICE void operator()(het::Item i, het::InOut<float> x) const {
        x[i == 1234 ? 7 : i.x] += 1;
    }
};

__global__ void nothing() {}

std::size_t free_bytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    cudaMemGetInfo(&free, &total);
    return free;
}

/// Leaves less than `left` bytes, if that is more than 2 MiB.
auto take_memory(std::size_t left = 400U << 20U) {
    std::vector<std::unique_ptr<void, decltype(&cudaFree)>> taken;
    for (const std::size_t step : {128U << 20U, 2U << 20U}) {
        for (void *memory = nullptr;
             free_bytes() > left && cudaMalloc(&memory, step) == cudaSuccess;) {
            taken.emplace_back(memory, cudaFree);
        }
    }
    return taken;
}

/// Calls `body` again and again for as long as it lives.
std::jthread repeat(std::function<void()> body) {
    return std::jthread([body = std::move(body)](const std::stop_token &stop) {
        while (!stop.stop_requested()) {
            body();
        }
    });
}

class BesideCuda : public testing::Test {
protected:
    static constexpr std::size_t gib_of_floats = std::size_t{1} << 28U;

    // It must be there before cuBLAS is loaded.
    static void SetUpTestSuite() { setenv("NVIDIA_TF32_OVERRIDE", "1", 1); }

    void SetUp() override {
        het_device *found = nullptr;
        if (het_device_find(context.get(), "gpu0/cuda", &found) != 0) {
            GTEST_SKIP() << "this machine has no gpu0/cuda";
        }
        gpu = het::Device(found);
        gpu.open();
        ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    }

    void TearDown() override {
        if (stream != nullptr) {
            EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
            cudaStreamDestroy(stream);
        }
    }

    het::Event bump(const het::Buffer<float> &x) {
        return context.submit(add, {.range = x.size(), .device = gpu}, x.each());
    }

    het::Context context;
    het::Device gpu;
    het::Kernel<het::InOut<float>> add = het::kernel("add_one", AddOne{});
    cudaStream_t stream = nullptr;
};

TEST_F(BesideCuda, AnErrorThatTheProgramHasHandledIsNeitherBlamedNorCleared) {
    auto desc = het::detail::sized<het_kernel_desc>();
    desc.name = "callback";
    desc.cuda = [](const het_call *call) {
        nothing<<<1, 1, 0, static_cast<cudaStream_t>(call->stream)>>>();
        return cudaGetLastError() == cudaSuccess ? 0 : -EIO;
    };
    const het::Kernel<> callback(desc);
    const het::Buffer<float> x(context, 1024);
    for (int round = 0; round < 20; ++round) {
        void *memory = nullptr;
        ASSERT_EQ(cudaMalloc(&memory, std::size_t{1} << 50U), cudaErrorMemoryAllocation);
        bump(x).wait();
        context.submit(callback, {.device = gpu}).wait();
        EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    }
}

TEST_F(BesideCuda, AnotherThreadMaySynchroniseDuringReplays) {
    const auto other = repeat([] { EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess); });
    const het::Buffer<float> x(context, 64, 64);
    const het::Buffer<float> y(context, 64, 64);
    for (int round = 1; round <= 10; ++round) {
        const het::Graph step(context, [&] {
            for (int job = 1; job <= 50; ++job) {
                bump(x);
                if (job % 25 == 0) {
                    het::gemm(context, x, x, y, {}, {.device = gpu});
                }
            }
        });
        step.replay();
        step.replay();
        EXPECT_THAT(y.read(), Each(64.0F * (100 * round) * (100 * round)));
    }
}

TEST_F(BesideCuda, TheProgramsCapturesSurviveAllThatAContextDoes) {
    std::atomic<int> contexts{0};
    const auto other = repeat([&] {
        het::Context own;
        const het::Job here{.device = own.device("gpu0/cuda")};
        het::Buffer<float> x(own, 512, 512, HET_BUFFER_PINNED);
        const het::Buffer<float> y(own, 512, 512);
        const auto values = x.write();
        for (std::size_t index = 0; index < values.size(); ++index) {
            values[index] = index % 513 == 0 ? 2 : 0;
        }
        het::gemm(own, x, x, y, {}, here);
        het::potrf(own, y, here);
        het::axpy(own, 1, x, y, here);
        own.submit(add, {.range = y.size(), .device = here.device}, y.each());
        EXPECT_EQ(y.read()[0], 5);
        ++contexts;
    });
    while (contexts < 3) {
        cudaGraph_t graph = nullptr;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        nothing<<<1, 1, 0, stream>>>();
        const het::Buffer<float> x(context, 1024);
        bump(x);
        EXPECT_THAT(x.read(), Each(1));
        std::this_thread::sleep_for(20ms);
        ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
        cudaGraphDestroy(graph);
    }
}

TEST_F(BesideCuda, TheProgramMayCopyAnArrayThatHetIsReading) {
    std::vector<float> host(std::size_t{64} << 20U, 1);
    constexpr std::size_t part = 32U << 20U;
    void *mine = nullptr;
    ASSERT_EQ(cudaMalloc(&mine, part), cudaSuccess);
    for (int round = 0; round < 10; ++round) {
        const het::Buffer x(context, host);
        const het::Buffer<float> top(context, 1);
        for (const het::Event done = het::reduce(context, x, top, HET_MAX, {.device = gpu});
             !done.done();) {
            ASSERT_EQ(cudaMemcpyAsync(mine, &host[4096], part, cudaMemcpyHostToDevice, stream),
                      cudaSuccess);
            cudaStreamSynchronize(stream);
        }
        EXPECT_EQ(top.read()[0], 1);
    }
    cudaFree(mine);
}

TEST_F(BesideCuda, JobsGoOnWhenTheProgramTakesTheMemory) {
    const het::Buffer<float> a(context, gib_of_floats);
    const het::Buffer<float> b(context, gib_of_floats);
    bump(a).wait();
    const auto taken = take_memory();
    for (const auto *each : {&b, &a, &b}) {
        bump(*each);
    }
    het::Buffer<float> p(context, 4096, 4096);
    const het::Buffer<float> q(context, 4096, 4096);
    std::ranges::fill(p.write(), 1);
    het::gemm(context, p, p, q);
    EXPECT_EQ(std::ranges::count(a.read(), 2), gib_of_floats);
    EXPECT_EQ(std::ranges::count(b.read(), 2), gib_of_floats);
    EXPECT_EQ(std::ranges::count(q.read(), 4096), q.size());
}

TEST_F(BesideCuda, ProductsOfNewShapesGoOnWhenNoMemoryAtAllIsLeft) {
    constexpr std::size_t n = 2048;
    het::Buffer<float> ones(context, n, n);
    const het::Buffer<float> sum(context, n, n);
    std::ranges::fill(ones.write(), 1);
    for (const het::Device device : {context.device("cpu0"), gpu, gpu, het::Device(), gpu}) {
        het::gemm(context, ones, ones, sum, {.beta = 1}, {.device = device}).wait();
    }
    const auto taken = take_memory(0);
    float wanted = 5 * n;
    for (const std::size_t side : {2047, 1500, 1001, 777, 512, 65, 1}) {
        for (const std::size_t depth : {2048, 333}) {
            het::gemm(context, ones.tile(0, 0, n, depth), ones.tile(0, 0, depth, side),
                      sum.tile(0, 0, n, side), {.beta = 1});
            wanted += static_cast<float>(depth);
        }
    }
    EXPECT_EQ(sum.read()[0], wanted);
    EXPECT_EQ(sum.read().back(), 5 * n);
}

TEST_F(BesideCuda, AProductThatUpdatesResidentDataAvoidsANearlyFullGpu) {
    constexpr std::size_t n = 4096;
    het::Buffer<float> ones(context, n, n);
    const het::Buffer<float> sum(context, n, n);
    std::ranges::fill(ones.write(), 1);
    // Returns the GPU's share.
    const auto add_product = [&](std::size_t depth, het::Device device = {}) {
        const het::Event event =
            het::gemm(context, ones.tile(0, 0, n, depth), ones.tile(0, 0, depth, n), sum,
                      {.beta = 1}, {.device = device});
        event.wait();
        double share = 0;
        for (const het_share &each : event.shares()) {
            share += std::string_view(each.device) == "gpu0" ? each.share : 0;
        }
        return share;
    };
    for (const het::Device device : {context.device("cpu0"), context.device("cpu0"), gpu, gpu}) {
        add_product(n, device);
    }
    ASSERT_GT(add_product(4000), 0.5);
    add_product(4000, gpu);
    const auto taken = take_memory(100U << 20U);
    EXPECT_EQ(add_product(3000), 0);
    EXPECT_EQ(std::ranges::count(sum.read(), (4 * n) + 11000), sum.size());
}

TEST_F(BesideCuda, AReplayGoesOnWhenNoMemoryAtAllIsLeft) {
    const het::Buffer<float> x(context, 1U << 24U);
    const het::Graph step(context, [&] {
        for (int job = 0; job < 10; ++job) {
            context.submit(add, x.size(), x.each());
        }
    });
    for (int replay = 0; replay < 33; ++replay) {
        step.replay().wait();
    }
    ASSERT_EQ(step.info().launches, 1);
    const auto taken = take_memory(0);
    const het::Buffer<float> y(context, x.size());
    for (int replay = 0; replay < 3; ++replay) {
        step.replay({{x, y}});
        step.replay();
    }
    EXPECT_EQ(std::ranges::count(x.read(), 360), x.size());
    EXPECT_EQ(std::ranges::count(y.read(), 30), y.size());
}

TEST_F(BesideCuda, AKernelWhoseStacksFindNoRoomRunsElsewhere) {
    const auto deep = het::Kernel<het::InOut<float>>::opencl("deep", R"(
        kernel void deep(global float *x) {
            volatile float stack[4096];
            const size_t i = get_global_id(0);
            stack[i % 4096] = x[i];
            x[i] = stack[i % 4096] + 1;
        })");
    const het::Buffer<float> x(context, 1U << 20U);
    bump(x).wait();
    const auto taken = take_memory();
    const auto run = [&](het::Device device) {
        return het_event_wait(context.submit(deep, {.range = x.size(), .device = device}, x).get());
    };
    EXPECT_EQ(run(gpu), -ENOMEM);
    EXPECT_EQ(std::ranges::count(x.read(), 1), x.size());
    EXPECT_EQ(run({}), 0);
    EXPECT_EQ(std::ranges::count(x.read(), 2), x.size());
}

TEST_F(BesideCuda, AnIdleContextGivesItsMemoryBack) {
    nothing<<<1, 1, 0, stream>>>(); // so that the driver has reserved its threads' stacks
    const std::size_t before = free_bytes();
    bump(het::Buffer<float>(context, 2 * gib_of_floats)).wait();
    for (int turn = 0; turn < 600 && free_bytes() + (256U << 20U) < before; ++turn) {
        std::this_thread::sleep_for(50ms);
    }
    EXPECT_GE(free_bytes() + (256U << 20U), before);
}

TEST_F(BesideCuda, AMisalignedViewIsRefusedBeforeItFaults) {
    const auto scale = het::Kernel<het::InOut<float>>::cuda(
        "scale", "__global__ void scale(float4 *x) { x[0] = x[1]; }");
    const het::Buffer<float> x(context, 64);
    const auto run_from = [&](std::size_t first) {
        return het_event_wait(
            context.submit(scale, {.range = 1, .group = 1, .device = gpu}, x.tile(0, first, 1, 8))
                .get());
    };
    EXPECT_EQ(run_from(4), 0);
    EXPECT_EQ(run_from(1), -EINVAL);
    EXPECT_THAT(x.read(), Each(0));
}

TEST_F(BesideCuda, TheEnvironmentDoesNotLowerPrecision) {
    constexpr std::size_t n = 1024;
    het::Buffer<float> a(context, n, n);
    const het::Buffer<float> c(context, n, n);
    std::ranges::fill(a.write(), 1.0001F);
    het::gemm(context, a, a, c, {}, {.device = gpu});
    EXPECT_NEAR(c.read()[0], 1024.2, 0.05);
}

TEST_F(BesideCuda, TheCheckingModeFindsAStrayAccessOnTheGpu) {
    het::Context checking({.struct_size = sizeof(het_context_desc), .flags = HET_CONTEXT_CHECK});
    const het::Buffer<float> x(checking, 10'000);
    const het::Event event =
        checking.submit(het::kernel("stray", Stray{}),
                        {.range = x.size(), .device = checking.device("gpu0/cuda")}, x.each());
    EXPECT_EQ(het_event_wait(event.get()), -EFAULT);
    EXPECT_THAT(het_last_error(), testing::HasSubstr("(1234, 0, 0) touches row 0, column 7"));
}

} // namespace

#else

TEST(BesideCuda, IsTested) { GTEST_SKIP() << "it was built without nvcc"; }

#endif
