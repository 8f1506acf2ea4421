// SPDX-License-Identifier: MIT
// An OpenCL device that is short of memory. This program stands in for one of the loader's
// functions, so that a test can change what it returns.
#include "engines/fixture.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <atomic>

namespace {

/// So many more launches succeed.
std::atomic<std::int64_t> launches_left{INT64_MAX};

template <class Function> Function *from_loader(Function * /*own*/, const char *name) {
    return reinterpret_cast<Function *>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name));
}

} // namespace

[[gnu::visibility("default")]] cl_int
clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                       const size_t *global_work_offset, const size_t *global_work_size,
                       const size_t *local_work_size, cl_uint num_events_in_wait_list,
                       const cl_event *event_wait_list, cl_event *event) {
    static auto *const real = from_loader(clEnqueueNDRangeKernel, __func__);
    if (launches_left-- <= 0) {
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    return real(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                local_work_size, num_events_in_wait_list, event_wait_list, event);
}

namespace het::test {
namespace {

using testing::Each;

class FullOpenClDevice : public testing::Test {
protected:
    ~FullOpenClDevice() override { launches_left = INT64_MAX; }

    Context context = make_context({.engines = {"cpu", "opencl"}, .share_host_memory = false});
    Job there{.device = context.device("cpu0/opencl")};
};

TEST_F(FullOpenClDevice, AKernelThatFindsNoRoomForItsCodeWorksOnceThereIsRoom) {
    std::vector<float> ones(64, 1);
    const Buffer x(context, ones);
    const Buffer<float> y(context, ones.size());
    launches_left = 0;
    EXPECT_THAT([&] { axpy(context, 3, x, y, there).wait(); },
                fails_with(ENOMEM, "the device's memory is full"));
    launches_left = INT64_MAX;
    axpy(context, 3, x, y, there);
    EXPECT_THAT(y.read(), Each(3));
}

TEST_F(FullOpenClDevice, ARefusedLaunchLeavesWhatOnlyTheDeviceHolds) {
    std::vector<float> ones(64, 1);
    const Buffer x(context, ones);
    const Buffer<float> y(context, ones.size());
    axpy(context, 3, x, y, there).wait();
    launches_left = 0;
    for (const std::size_t n : {32, 64}) {
        EXPECT_THAT([&] { axpy(context, 1, x.tile(0, 0, 1, n), y.tile(0, 0, 1, n), there).wait(); },
                    fails_with(ENOMEM, "the device's memory is full"));
    }
    EXPECT_THAT(y.read(), Each(3));
}

TEST_F(FullOpenClDevice, ALaunchThatStopsHalfwayLeavesWhatTheHostHolds) {
    constexpr std::size_t n = 200;
    std::vector<float> diagonal(n * n);
    for (std::size_t index = 0; index < n; ++index) {
        diagonal[index * (n + 1)] = 4;
    }
    Buffer<float> a(context, n, n);
    std::ranges::copy(diagonal, a.write().begin());
    potrf(context, a.tile(0, 0, 1, 1), there).wait();
    std::ranges::copy(diagonal, a.write().begin());
    launches_left = 1;
    EXPECT_THAT([&] { potrf(context, a, there).wait(); },
                fails_with(ENOMEM, "the device's memory is full"));
    launches_left = INT64_MAX;
    potrf(context, a, there);
    EXPECT_EQ(std::ranges::count(a.read(), 2), n);
}

} // namespace
} // namespace het::test
