// SPDX-License-Identifier: MIT
#include "platform.hpp"

#include <sys/wait.h>

namespace {

TEST_F(Icd, RefusesReleasedObjects) {
    cl_context old_context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue old_queue = clCreateCommandQueue(context, device, 0, nullptr);
    cl_mem old_buffer = clCreateBuffer(context, 0, 16, nullptr, nullptr);
    const char *text = increment;
    cl_program old_program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    cl_program program = built(increment);
    cl_kernel old_kernel = clCreateKernel(program, "k", nullptr);
    cl_kernel kernel = kernel_of(program, old_buffer, 1);
    cl_event old_event = nullptr;
    const std::size_t items = 4;
    OK(clEnqueueNDRangeKernel(old_queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr,
                              &old_event));
    const auto release_twice = [](auto release, auto handle, cl_int error) {
        OK(release(handle));
        EXPECT_EQ(release(handle), error);
    };
    release_twice(clReleaseEvent, old_event, CL_INVALID_EVENT);
    release_twice(clReleaseMemObject, old_buffer, CL_INVALID_MEM_OBJECT);
    release_twice(clReleaseKernel, old_kernel, CL_INVALID_KERNEL);
    release_twice(clReleaseProgram, old_program, CL_INVALID_PROGRAM);
    release_twice(clReleaseCommandQueue, old_queue, CL_INVALID_COMMAND_QUEUE);
    release_twice(clReleaseContext, old_context, CL_INVALID_CONTEXT);
    // New objects must not take the old handles.
    for (int count = 0; count < 100; ++count) {
        buffer_of(Ints(4));
        user_event();
    }
    EXPECT_EQ(clRetainContext(old_context), CL_INVALID_CONTEXT);
    EXPECT_EQ(clFinish(old_queue), CL_INVALID_COMMAND_QUEUE);
    EXPECT_EQ(clWaitForEvents(1, &old_event), CL_INVALID_EVENT);
    EXPECT_EQ(clEnqueueBarrierWithWaitList(queue, 1, &old_event, nullptr),
              CL_INVALID_EVENT_WAIT_LIST);
    EXPECT_EQ(clBuildProgram(old_program, 0, nullptr, "", nullptr, nullptr), CL_INVALID_PROGRAM);
    EXPECT_EQ(launch(old_kernel, 4), CL_INVALID_KERNEL);
    EXPECT_EQ(launch(kernel, 4), CL_INVALID_KERNEL_ARGS);
    EXPECT_EQ(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void *>(&old_buffer)),
              CL_INVALID_MEM_OBJECT);
}

TEST_F(Icd, RefusesWrongArguments) {
    cl_kernel kernel = kernel_of(built("kernel void k(global int *x, int3 v, local int *l) {}"));
    const cl_int4 vector{};
    const std::uintptr_t nonsense = 12345;
    EXPECT_EQ(clSetKernelArg(kernel, 3, 4, &vector), CL_INVALID_ARG_INDEX);
    EXPECT_EQ(clSetKernelArg(kernel, 0, 4, &vector), CL_INVALID_ARG_SIZE);
    EXPECT_EQ(clSetKernelArg(kernel, 0, sizeof nonsense, &nonsense), CL_INVALID_MEM_OBJECT);
    EXPECT_EQ(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void *>(&queue)),
              CL_INVALID_MEM_OBJECT);
    EXPECT_EQ(clSetKernelArg(kernel, 1, 12, &vector), CL_INVALID_ARG_SIZE);
    EXPECT_EQ(clSetKernelArg(kernel, 1, 16, nullptr), CL_INVALID_ARG_VALUE);
    EXPECT_EQ(clSetKernelArg(kernel, 2, 0, nullptr), CL_INVALID_ARG_SIZE);
    EXPECT_EQ(clSetKernelArg(kernel, 2, 16, &vector), CL_INVALID_ARG_VALUE);
    set_arg(kernel, 0, buffer_of(Ints(4)));
    set_arg(kernel, 1, vector);
    EXPECT_EQ(launch(kernel, 1), CL_INVALID_KERNEL_ARGS);
    OK(clSetKernelArg(kernel, 2, SIZE_MAX, nullptr));
    EXPECT_EQ(launch(kernel, 1), CL_OUT_OF_RESOURCES);
}

TEST_F(Icd, RefusesWrongWorkSizes) {
    using Sizes = std::array<std::size_t, 3>;
    cl_kernel kernel = kernel_of(built("kernel void k() {}"));
    const auto run = [&](cl_uint dims, Sizes global, Sizes local, Sizes offset = {}) {
        return clEnqueueNDRangeKernel(queue, kernel, dims, offset.data(), global.data(),
                                      local.data(), 0, nullptr, nullptr);
    };
    EXPECT_EQ(run(0, {1}, {1}), CL_INVALID_WORK_DIMENSION);
    EXPECT_EQ(run(4, {1, 1, 1}, {1, 1, 1}), CL_INVALID_WORK_DIMENSION);
    EXPECT_EQ(run(2, {4, 0}, {1, 1}), CL_INVALID_GLOBAL_WORK_SIZE);
    EXPECT_EQ(run(1, {4}, {1}, {SIZE_MAX - 2}), CL_INVALID_GLOBAL_OFFSET);
    EXPECT_EQ(run(1, {10}, {4}), CL_INVALID_WORK_GROUP_SIZE);
    EXPECT_EQ(run(1, {10}, {0}), CL_INVALID_WORK_GROUP_SIZE);
    EXPECT_EQ(run(2, {64, 64}, {64, 64}), CL_INVALID_WORK_GROUP_SIZE);
    EXPECT_EQ(run(3, {1, 1, 128}, {1, 1, 128}), CL_INVALID_WORK_ITEM_SIZE);
    OK(clFinish(queue));
}

TEST_F(Icd, RefusesBadOffsets) {
    cl_mem buffer = buffer_of(Ints(256, 7));
    Ints host(256);
    for (const auto &[offset, size] : std::vector<std::array<std::size_t, 2>>{
             {1024, 4}, {4, 1024}, {SIZE_MAX - 3, 8}, {8, SIZE_MAX - 3}}) {
        EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, 1, offset, size, host.data(), 0, {}, {}),
                  CL_INVALID_VALUE);
        EXPECT_EQ(clEnqueueWriteBuffer(queue, buffer, 1, offset, size, host.data(), 0, {}, {}),
                  CL_INVALID_VALUE);
        EXPECT_EQ(clEnqueueCopyBuffer(queue, buffer, buffer, 0, offset, size, 0, {}, {}),
                  CL_INVALID_VALUE);
        EXPECT_EQ(clEnqueueFillBuffer(queue, buffer, host.data(), 4, offset, size, 0, {}, {}),
                  CL_INVALID_VALUE);
        cl_int error = 0;
        clEnqueueMapBuffer(queue, buffer, 1, CL_MAP_READ, offset, size, 0, {}, {}, &error);
        EXPECT_EQ(error, CL_INVALID_VALUE);
        const cl_buffer_region region{offset, size};
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
        EXPECT_EQ(error, CL_INVALID_VALUE);
    }
    const cl_buffer_region misaligned{4, 4};
    cl_int error = 0;
    clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &misaligned, &error);
    EXPECT_EQ(error, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    EXPECT_EQ(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 7, 8, 0, {}, {}), CL_MEM_COPY_OVERLAP);
    EXPECT_EQ(clEnqueueUnmapMemObject(queue, buffer, host.data(), 0, {}, {}), CL_INVALID_VALUE);
    const std::array<std::size_t, 3> zero{};
    const std::array<std::size_t, 3> wrapping{0, std::size_t{1} << 60U, 0};
    const std::array<std::size_t, 3> extent{16, 2, 1};
    EXPECT_EQ(clEnqueueWriteBufferRect(queue, buffer, 1, wrapping.data(), zero.data(),
                                       extent.data(), 16, 0, 0, 0, host.data(), 0, {}, {}),
              CL_INVALID_VALUE);
    EXPECT_EQ(contents(buffer), Ints(256, 7));
}

TEST_F(Icd, RefusesWhatTheFlagsForbid) {
    int value = 0;
    const auto error_of = [&](cl_mem_flags flags, std::size_t size, void *host) {
        cl_int error = 0;
        EXPECT_EQ(clCreateBuffer(context, flags, size, host, &error), nullptr);
        return error;
    };
    EXPECT_EQ(error_of(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, nullptr), CL_INVALID_VALUE);
    EXPECT_EQ(error_of(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, &value), CL_INVALID_VALUE);
    EXPECT_EQ(error_of(CL_MEM_USE_HOST_PTR, 4, nullptr), CL_INVALID_HOST_PTR);
    EXPECT_EQ(error_of(0, 4, &value), CL_INVALID_HOST_PTR);
    EXPECT_EQ(error_of(0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
    EXPECT_EQ(error_of(0, SIZE_MAX, nullptr), CL_INVALID_BUFFER_SIZE);
    EXPECT_EQ(clEnqueueReadBuffer(queue, buffer_of(Ints(1), CL_MEM_HOST_WRITE_ONLY), 1, 0, 4,
                                  &value, 0, {}, {}),
              CL_INVALID_OPERATION);
}

TEST_F(Icd, RefusesDamagedBinaries) {
    const std::string binary = binary_of(built(increment));
    for (std::size_t place = 1; place < binary.size(); ++place) {
        std::string changed = binary;
        changed[place] ^= 1;
        for (const std::string &damaged : {changed, binary.substr(0, place)}) {
            cl_int error = 0;
            ASSERT_EQ(load(damaged, &error), nullptr) << place;
            ASSERT_EQ(error, CL_INVALID_BINARY) << place;
        }
    }
}

TEST_F(Icd, RefusesImagesAndSamplers) {
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    const cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, 4, 4};
    cl_int error = 0;
    EXPECT_EQ(clCreateImage(context, 0, &format, &desc, nullptr, &error), nullptr);
    EXPECT_EQ(error, CL_INVALID_OPERATION);
    EXPECT_EQ(clCreateSampler(context, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST, nullptr), nullptr);
}

TEST_F(Icd, HandlesAreInvalidInAForkedChild) {
    cl_mem buffer = buffer_of(Ints{5});
    const pid_t child = fork();
    if (child == 0) {
        _exit(clReleaseMemObject(buffer) == CL_INVALID_MEM_OBJECT ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(contents(buffer), Ints{5});
}

} // namespace
