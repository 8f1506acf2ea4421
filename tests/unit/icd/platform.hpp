// SPDX-License-Identifier: MIT
// The tests are an ordinary OpenCL program, which reaches het through the ICD loader. They hold on
// whatever device $HET_ENGINES leaves.
#pragma once

#include <CL/cl.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <mutex>
#include <span>
#include <utility>

#define OK(call) EXPECT_EQ(call, CL_SUCCESS)

class Icd : public testing::Test {
public:
    using Ints = std::vector<int>;

    static void SetUpTestSuite() {
        const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
        setenv("OCL_ICD_VENDORS", (folder / "het/opencl/libhet-icd.so").c_str(), 1);
    }

    /// Releases it at the end of the test.
    template <class Handle> Handle own(Handle handle, cl_int (*release)(Handle)) {
        if (handle == nullptr) {
            throw std::runtime_error("an object couldn't be made");
        }
        releases_.emplace_back([=] { return release(handle); });
        return handle;
    }

    cl_command_queue make_queue(cl_command_queue_properties properties) {
        return own(clCreateCommandQueue(context, device, properties, nullptr),
                   clReleaseCommandQueue);
    }

    cl_event user_event() { return own(clCreateUserEvent(context, nullptr), clReleaseEvent); }

    template <class T> cl_mem buffer_of(std::vector<T> values, cl_mem_flags flags = 0) {
        return own(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
                                  values.data(), nullptr),
                   clReleaseMemObject);
    }

    cl_program source(const char *text) {
        return own(clCreateProgramWithSource(context, 1, &text, nullptr, nullptr),
                   clReleaseProgram);
    }

    std::string log_of(cl_program program) const {
        return text_of(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    }

    cl_program built(const char *text, const char *options = nullptr) {
        cl_program program = source(text);
        OK(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr)) << log_of(program);
        return program;
    }

    /// The kernel is named "k".
    cl_kernel kernel_of(cl_program program, const auto &...args) {
        cl_kernel kernel = own(clCreateKernel(program, "k", nullptr), clReleaseKernel);
        [[maybe_unused]] cl_uint index = 0;
        (set_arg(kernel, index++, args), ...);
        return kernel;
    }

    template <class T> static void set_arg(cl_kernel kernel, cl_uint index, const T &value) {
        const auto bytes = std::as_bytes(std::span(&value, 1));
        OK(clSetKernelArg(kernel, index, bytes.size(), bytes.data()));
    }

    cl_int launch(cl_kernel kernel, std::size_t items) const {
        return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr,
                                      nullptr);
    }

    template <class T = int> std::vector<T> contents(cl_mem buffer) {
        const auto size = info_of<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
        std::vector<T> values(size / sizeof(T));
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr,
                               nullptr));
        return values;
    }

    template <class T> static T info_of(auto function, auto... args) {
        T value{};
        OK(function(args..., sizeof value, &value, nullptr));
        return value;
    }

    static std::string text_of(auto function, auto... args) {
        std::string text(4096, '\0');
        OK(function(args..., text.size(), text.data(), nullptr));
        return text.substr(0, text.find('\0'));
    }

    static std::string binary_of(cl_program program) {
        std::string binary(info_of<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES),
                           '\0');
        char *target = binary.data();
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(char *),
                            static_cast<void *>(&target), nullptr));
        return binary;
    }

    cl_program load(std::string_view binary, cl_int *error = nullptr) {
        const std::size_t size = binary.size();
        const auto *bytes = reinterpret_cast<const unsigned char *>(binary.data());
        return clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, error);
    }

    /// What the context's callback has been told since the previous call.
    std::string notes() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(notes_, "");
    }

    static constexpr const char *increment =
        "kernel void k(global int *x, int step) { x[get_global_id(0)] += step; }";

    cl_device_id device = nullptr;
    cl_context context = nullptr;
    cl_command_queue queue = nullptr;

protected:
    void SetUp() override {
        cl_platform_id platform = nullptr;
        ASSERT_EQ(clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
        ASSERT_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr), CL_SUCCESS);
        const auto note = [](const char *text, const void *, std::size_t, void *test) {
            auto &self = *static_cast<Icd *>(test);
            const std::scoped_lock lock(self.mutex_);
            self.notes_ += std::string(text) + '\n';
        };
        context = own(clCreateContext(nullptr, 1, &device, note, this, nullptr), clReleaseContext);
        queue = make_queue(0);
    }

    void TearDown() override {
        for (; !releases_.empty(); releases_.pop_back()) {
            OK(releases_.back()());
        }
    }

private:
    std::vector<std::function<cl_int()>> releases_;
    std::mutex mutex_;
    std::string notes_;
};
