// SPDX-License-Identifier: MIT
#include "platform.hpp"

namespace {

using testing::HasSubstr;

TEST_F(Icd, ABuildErrorHasItsLineInTheLog) {
    cl_program program = source("kernel void k() {}\nint unused() { return missing; }");
    EXPECT_EQ(clBuildProgram(program, 0, {}, "", {}, {}), CL_BUILD_PROGRAM_FAILURE);
    EXPECT_THAT(log_of(program), testing::AllOf(HasSubstr(":2:23"), HasSubstr("missing")));
    cl_int error = 0;
    clCreateKernel(program, "k", &error);
    EXPECT_EQ(error, CL_INVALID_PROGRAM_EXECUTABLE);
    EXPECT_EQ(clBuildProgram(program, 0, {}, "-nonsense", {}, {}), CL_INVALID_BUILD_OPTIONS);
    OK(clBuildProgram(program, 0, {}, "-Dmissing=1", {}, {}));
    kernel_of(program);
    EXPECT_EQ(clBuildProgram(program, 0, {}, "", {}, {}), CL_INVALID_OPERATION);
}

TEST_F(Icd, ASourceMayHaveAByteOrderMarkAndCarriageReturns) {
    cl_mem out = buffer_of(Ints{0});
    OK(launch(kernel_of(built("\xef\xbb\xbf#define N \\\r\n 7\r\nkernel void k(global int *x) "
                              "{ *x = N; }\r\n"),
                        out),
              1));
    EXPECT_EQ(contents(out), Ints{7});
}

TEST_F(Icd, LinksUnitsWithHeadersAndBinaries) {
    cl_program header = source("int twice(int);\nstatic int own() { return OWN; }");
    const char *name = "lib/twice.h";
    const auto compiled = [&](const char *text, const char *options) {
        cl_program unit = source(text);
        OK(clCompileProgram(unit, 0, {}, options, 1, &header, &name, {}, {})) << log_of(unit);
        return unit;
    };
    const auto link = [&](std::vector<cl_program> inputs, const char *options, cl_int expected) {
        cl_int error = 0;
        cl_program linked = own(
            clLinkProgram(context, 0, {}, options, inputs.size(), inputs.data(), {}, {}, &error),
            clReleaseProgram);
        EXPECT_EQ(error, expected) << log_of(linked);
        return linked;
    };
    cl_program library = link(
        {compiled("#include \"lib/twice.h\"\nint twice(int x) { return own() * x; }", "-DOWN=2")},
        "-create-library", CL_SUCCESS);
    cl_program user = compiled(
        "#include <lib/twice.h>\nkernel void k(global int *x) { *x = twice(own()); }", "-DOWN=21");
    EXPECT_THAT(log_of(link({user}, "", CL_LINK_PROGRAM_FAILURE)), HasSubstr("twice"));
    cl_program whole =
        link({user, own(load(binary_of(library)), clReleaseProgram)}, "", CL_SUCCESS);
    cl_program reloaded = own(load(binary_of(whole)), clReleaseProgram);
    OK(clBuildProgram(reloaded, 0, {}, "-DOWN=5 -Dx=1", {}, {})) << log_of(reloaded);
    cl_mem out = buffer_of(Ints{0});
    OK(launch(kernel_of(reloaded, out), 1));
    EXPECT_EQ(contents(out), Ints{42});
}

TEST_F(Icd, DescribesArguments) {
    cl_kernel kernel =
        kernel_of(built("kernel __attribute__((reqd_work_group_size(2, 3, 4))) "
                        "void k(constant unsigned int *restrict table, float4 v) {}"));
    EXPECT_EQ(text_of(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME), "table");
    EXPECT_EQ(text_of(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME), "uint*");
    EXPECT_EQ(text_of(clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_TYPE_NAME), "float4");
    EXPECT_EQ(info_of<cl_uint>(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
              CL_KERNEL_ARG_ADDRESS_CONSTANT);
    EXPECT_EQ(info_of<cl_ulong>(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
              CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
    using Sizes = std::array<std::size_t, 3>;
    EXPECT_EQ(
        info_of<Sizes>(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
        (Sizes{2, 3, 4}));
}

TEST_F(Icd, TakesAsManyScalarsAsFit) {
    constexpr cl_uint count = 254;
    std::string params;
    std::string sum;
    for (cl_uint index = 1; index <= count; ++index) {
        params += ", int a" + std::to_string(index);
        sum += " + a" + std::to_string(index);
    }
    cl_mem out = buffer_of(Ints{0});
    cl_kernel kernel = kernel_of(
        built(("kernel void k(global int *x" + params + ") { *x =" + sum + "; }").c_str()), out);
    for (cl_uint index = 1; index <= count; ++index) {
        set_arg(kernel, index, index);
    }
    OK(launch(kernel, 1));
    EXPECT_EQ(contents(out), Ints{count * (count + 1) / 2});
}

TEST_F(Icd, TheLargestGroupHasAllLocalMemory) {
    const auto items = info_of<std::size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    const auto bytes = info_of<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE);
    cl_mem out = buffer_of(Ints(items));
    cl_kernel kernel = kernel_of(built(R"(kernel void k(global int *x, int last, local int *l) {
        l[last - get_local_id(0)] = 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = l[last - get_local_size(0) + 1 + get_local_id(0)];
    })"),
                                 out, static_cast<int>(bytes / 4) - 1);
    OK(clSetKernelArg(kernel, 2, bytes, nullptr));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, {}, &items, &items, 0, {}, {}));
    EXPECT_EQ(contents(out), Ints(items, 5));
}

TEST_F(Icd, ABufferMayBeNull) {
    cl_mem out = buffer_of(Ints{0});
    cl_kernel kernel = kernel_of(
        built("kernel void k(global int *x, global int *y) { *x += y ? *y : 1; }"), out, cl_mem{});
    OK(launch(kernel, 1));
    set_arg(kernel, 1, buffer_of(Ints{10}));
    OK(launch(kernel, 1));
    EXPECT_EQ(contents(out), Ints{11});
}

TEST_F(Icd, OutsideABufferReadsGiveZeroAndWritesAreDropped) {
    cl_mem whole = buffer_of(Ints(96, 1));
    const cl_buffer_region middle{128, 128};
    cl_mem part = own(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &middle, nullptr),
                      clReleaseMemObject);
    cl_mem out = buffer_of(Ints(32));
    OK(launch(kernel_of(built(R"(kernel void k(global const int *x, global int *y) {
        const int i = get_global_id(0);
        y[i] = x[i - 1] + x[i] + x[i + 1];
    })"),
                        part, out),
              32));
    Ints expected(32, 3);
    expected.front() = expected.back() = 2;
    EXPECT_EQ(contents(out), expected);
    EXPECT_THAT(notes(), HasSubstr("read gives zero"));

    OK(launch(kernel_of(built(increment), part, 1), 40));
    expected.assign(96, 1);
    std::fill_n(&expected[32], 32, 2);
    EXPECT_EQ(contents(whole), expected);
    EXPECT_THAT(notes(), HasSubstr("k: a work-item"));

    OK(launch(kernel_of(built(increment), part, 1), 32));
    OK(clFinish(queue));
    EXPECT_EQ(notes(), "");
}

TEST_F(Icd, KernelsPrintInOrder) {
    cl_kernel kernel =
        kernel_of(built("kernel void k(int n) { printf(\"%d %v2d;\", n, (int2)(n)); }"));
    testing::internal::CaptureStdout();
    std::string expected;
    for (int n = 0; n < 10; ++n) {
        set_arg(kernel, 0, n);
        OK(launch(kernel, 1));
        const char digit = static_cast<char>('0' + n);
        expected += {digit, ' ', digit, ',', digit, ';'};
    }
    OK(clFinish(queue));
    EXPECT_EQ(testing::internal::GetCapturedStdout(), expected);
}

} // namespace
