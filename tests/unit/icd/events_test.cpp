// SPDX-License-Identifier: MIT
#include "platform.hpp"

#include <future>
#include <thread>

namespace {

using namespace std::chrono_literals;

cl_int status_of(cl_event event) {
    return Icd::info_of<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

cl_event launch_after(Icd &test, cl_command_queue queue, cl_kernel kernel,
                      const std::vector<cl_event> &after) {
    cl_event event = nullptr;
    OK(clEnqueueTask(queue, kernel, after.size(), after.empty() ? nullptr : after.data(), &event));
    return test.own(event, clReleaseEvent);
}

constexpr const char *append_digit =
    "kernel void k(global int *x, int digit) { *x = *x * 10 + digit; }";

TEST_F(Icd, AUserEventHoldsBackAQueueWithItsArguments) {
    cl_mem number = buffer_of(Ints{0});
    cl_kernel kernel = kernel_of(built(append_digit), number, 1);
    cl_event gate = user_event();
    cl_command_queue held = make_queue(0);
    launch_after(*this, held, kernel, {gate});
    set_arg(kernel, 1, 2);
    cl_event second = launch_after(*this, held, kernel, {});
    set_arg(kernel, 1, 3);
    OK(launch(kernel, 1));
    EXPECT_EQ(contents(number), Ints{3});
    EXPECT_EQ(status_of(second), CL_QUEUED);
    const std::jthread opener([&] { OK(clSetUserEventStatus(gate, CL_COMPLETE)); });
    OK(clFinish(held));
    EXPECT_EQ(status_of(second), CL_COMPLETE);
    EXPECT_EQ(contents(number), Ints{312});
    EXPECT_EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
}

TEST_F(Icd, OutOfOrderCommandsWaitOnlyForBarriers) {
    cl_mem number = buffer_of(Ints{0});
    cl_kernel kernel = kernel_of(built(append_digit), number, 1);
    cl_event gate = user_event();
    cl_command_queue unordered = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    launch_after(*this, unordered, kernel, {gate});
    set_arg(kernel, 1, 2);
    cl_event independent = launch_after(*this, unordered, kernel, {});
    OK(clEnqueueBarrierWithWaitList(unordered, 0, nullptr, nullptr));
    set_arg(kernel, 1, 3);
    cl_event last = launch_after(*this, unordered, kernel, {});
    OK(clWaitForEvents(1, &independent));
    EXPECT_EQ(status_of(last), CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(unordered));
    EXPECT_EQ(contents(number), Ints{213});
}

TEST_F(Icd, AFailedUserEventEndsWhatWaitsForIt) {
    cl_mem number = buffer_of(Ints{0});
    cl_kernel kernel = kernel_of(built(append_digit), number, 1);
    cl_event gate = user_event();
    launch_after(*this, queue, kernel, {gate});
    cl_event behind = launch_after(*this, queue, kernel, {});
    OK(clSetUserEventStatus(gate, -1));
    EXPECT_EQ(clWaitForEvents(1, &behind), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT_LT(status_of(behind), 0);
    EXPECT_EQ(contents(number), Ints{0});
}

TEST_F(Icd, ALongChainNeedsNoDeepStack) {
    cl_event gate = user_event();
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr));
    for (int count = 0; count < 50000; ++count) {
        ASSERT_EQ(clEnqueueMarkerWithWaitList(queue, 0, nullptr, nullptr), CL_SUCCESS);
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

TEST_F(Icd, CallbacksRunWithoutAnotherCall) {
    cl_kernel kernel = kernel_of(built(append_digit), buffer_of(Ints{0}), 1);
    cl_event gate = user_event();
    cl_event event = nullptr;
    OK(clEnqueueTask(queue, kernel, 1, &gate, &event));
    static std::promise<cl_int> seen;
    seen = {};
    auto status = seen.get_future();
    OK(clSetEventCallback(
        event, CL_COMPLETE,
        [](cl_event ended, cl_int, void *) { seen.set_value(status_of(ended)); }, nullptr));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    ASSERT_EQ(status.wait_for(100s), std::future_status::ready);
    EXPECT_EQ(status.get(), CL_COMPLETE);
}

TEST_F(Icd, ProfiledCommandsFollowEachOtherInTime) {
    cl_command_queue timed = make_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_program program = built(increment);
    std::vector<cl_event> events;
    events.reserve(4);
    for (int count = 0; count < 4; ++count) {
        events.push_back(launch_after(*this, timed, kernel_of(program, buffer_of(Ints{0}), 1), {}));
    }
    OK(clFinish(timed));
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    cl_ulong previous_end = 1;
    for (cl_event event : events) {
        const auto time = [&](cl_profiling_info name) {
            return info_of<cl_ulong>(clGetEventProfilingInfo, event, name);
        };
        EXPECT_LE(time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_SUBMIT));
        EXPECT_LE(std::max(time(CL_PROFILING_COMMAND_SUBMIT), previous_end),
                  time(CL_PROFILING_COMMAND_START));
        previous_end = time(CL_PROFILING_COMMAND_END);
        EXPECT_LT(time(CL_PROFILING_COMMAND_START), previous_end);
        EXPECT_LE(std::chrono::nanoseconds(previous_end), now);
    }
    EXPECT_EQ(clGetEventProfilingInfo(user_event(), CL_PROFILING_COMMAND_END, 0, nullptr, nullptr),
              CL_PROFILING_INFO_NOT_AVAILABLE);
}

TEST_F(Icd, ThreadsShareAQueue) {
    cl_mem sums = buffer_of(Ints(64));
    cl_program program = built(increment);
    std::vector<std::jthread> threads;
    for (int step = 1; step <= 4; ++step) {
        threads.emplace_back([&, step] {
            cl_kernel kernel = clCreateKernel(program, "k", nullptr);
            set_arg(kernel, 0, sums);
            set_arg(kernel, 1, step);
            for (int count = 1; count <= 100; ++count) {
                OK(launch(kernel, 64));
                if (count % 10 == 0) {
                    EXPECT_GE(contents(sums).back(), step * count);
                }
            }
            OK(clReleaseKernel(kernel));
        });
    }
    threads.clear();
    EXPECT_EQ(contents(sums), Ints(64, 1000));
}

} // namespace
