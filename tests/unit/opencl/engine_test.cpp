// SPDX-License-Identifier: MIT
// What the conformance suite can't see of the OpenCL engine, on PoCL.
#include "engines/opencl/compiled_kernel.hpp"
#include "engines/opencl/device.hpp"
#include "source/archive.hpp"
#include "source/helper.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <random>

namespace het::core::opencl {
namespace {

namespace fs = std::filesystem;

cl_device_id find_pocl() {
    std::array<cl_platform_id, 16> platforms{};
    clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
    cl_device_id device = nullptr;
    for (cl_platform_id platform : platforms) {
        if (platform != nullptr &&
            query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME) ==
                "Portable Computing Language") {
            clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
        }
    }
    return device;
}

class Pocl : public testing::Test {
protected:
    static fs::path cache() {
        return fs::path(testing::TempDir()) / ("het-pocl-" + std::to_string(getpid()));
    }
    static void SetUpTestSuite() { setenv("POCL_CACHE_DIR", cache().c_str(), 1); }
    static void TearDownTestSuite() { fs::remove_all(cache()); }

    void SetUp() override {
        cl_device_id id = find_pocl();
        if (!id) {
            GTEST_SKIP() << "PoCL isn't installed";
        }
        Properties properties(id);
        properties.in_place = true;
        context = std::make_unique<Context>(properties);
    }

    void run(CompiledKernel &routine, const Launch &launch) const {
        Command command(context->blocking_queue());
        routine.enqueue(launch, command);
        command.finish();
    }

    std::unique_ptr<Context> context;
};

Kernel kernel_of(const char *text) {
    return {.name = "k",
            .opencl = std::make_shared<source::SourceKernel>(source::Compiler(HET_PLUGINS, ""),
                                                             source::Source{text, "k"})};
}

template <class T> Memory memory_of(std::vector<T> &values, Type type, std::uint64_t rows = 1) {
    return Memory({type, sizeof(T), rows, values.size() / rows},
                  reinterpret_cast<std::byte *>(values.data()));
}

template <class T> Binding scalar(const T &value) {
    return {.value = reinterpret_cast<const std::byte *>(&value), .size = sizeof value};
}

TEST_F(Pocl, CompilesNothingOnceAKernelIsReady) {
    const auto binaries = [] {
        return std::ranges::count_if(fs::recursive_directory_iterator(cache()),
                                     [](auto &file) { return file.path().extension() == ".so"; });
    };
    const auto before = binaries();
    CompiledKernel routine(*context, kernel_of("kernel void k(global int *x) { atomic_inc(x); }"),
                           {32, 8, 1});
    const auto ready = binaries();
    EXPECT_GT(ready, before);

    std::vector<int> count(1);
    Memory memory = memory_of(count, HET_I32);
    const std::array args{Binding{&memory, memory.shape().whole()}};
    for (const Extent &range : {Extent{5, 3, 1}, {100000, 1, 1}, {1, 600000, 1}}) {
        run(routine, {nullptr, {2, range, {32, 8, 1}, {0, 0, 0}, range}, args});
    }
    EXPECT_EQ(count.front(), 700015);
    EXPECT_EQ(binaries(), ready);
}

TEST_F(Pocl, KeepsWarningsOffStandardError) {
    testing::internal::CaptureStderr();
    const CompiledKernel routine(
        *context, kernel_of("kernel void k(global char *x) { x[0] = 1000; x[0] == 1; }"),
        {1, 1, 1});
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(Pocl, IsDescribedByTheHelper) {
    const auto drivers = installed_drivers();
    const auto pocl = std::ranges::find_if(
        drivers, [](const auto &name) { return name.find("pocl") != std::string::npos; });
    ASSERT_NE(pocl, drivers.end());
    const auto listed = source::decode<std::vector<ListedDevice>>(
        source::run_helper(HET_PLUGINS "/het-opencl-devices", *pocl));
    const Properties &properties = context->properties();
    ASSERT_EQ(listed.size(), 1);
    EXPECT_TRUE(listed[0].is_cpu && listed[0].info.float64);
    EXPECT_EQ(listed[0].info.description, properties.get<std::string>(CL_DEVICE_NAME));
    EXPECT_EQ(listed[0].info.largest_allocation,
              properties.get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    EXPECT_THROW(source::run_helper(HET_PLUGINS "/het-opencl-devices", "libm.so.6"), Error);
}

TEST(OpenClDevice, RefusesFloat64WhereItIsMissing) {
    const auto device = make_device({.info = {.float64 = false}}, {});
    EXPECT_EQ(device->refusal({.builtin = Builtin::gemm, .type = HET_F64}),
              "the device has no float64");
    EXPECT_EQ(device->refusal({.builtin = Builtin::gemm, .type = HET_F32}), std::nullopt);
    EXPECT_EQ(
        device->refusal(kernel_of("kernel void k(global float *x) { *x = sin((double)*x); }")),
        "the device has no float64");
    EXPECT_EQ(device->refusal(kernel_of("kernel void k(global float *x) { *x = sin(*x); }")),
              std::nullopt);
    EXPECT_EQ(device->refusal({}), "the kernel has no OpenCL C variant");
}

TEST_F(Pocl, MultipliesWithTheTilesOfAGpu) {
    constexpr std::uint64_t m = 131;
    constexpr std::uint64_t n = 257;
    constexpr std::uint64_t k = 19;
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): reproducible on purpose
    const auto filled = [&](std::size_t size) {
        std::vector<float> values(size);
        std::ranges::generate(values, [&] { return static_cast<float>(random() % 9); });
        return values;
    };
    auto a = filled(m * k);
    auto b = filled(k * n);
    auto c = filled(m * n);
    auto expected = c;
    for (std::size_t i = 0; i < m * n * k; ++i) {
        expected[i / k] += a[(i / k / n * k) + (i % k)] * b[(i % k * n) + (i / k % n)];
    }

    const Kernel gemm{.builtin = Builtin::gemm, .type = HET_F32};
    const portable::Hardware gpu{true, 1};
    const auto [wide, source] = portable::routines_for(gemm, gpu, HET_PLUGINS).back();
    CompiledKernel routine(*context, source, portable::group_of(wide));
    std::array<Memory, 3> memories{memory_of(a, HET_F32, m), memory_of(b, HET_F32, k),
                                   memory_of(c, HET_F32, m)};
    std::vector<Binding> args;
    args.reserve(memories.size());
    for (Memory &memory : memories) {
        args.push_back({&memory, memory.shape().whole()});
    }
    const float one = 1;
    const std::int32_t no = 0;
    args.insert(args.end(), {scalar(one), scalar(one), scalar(no), scalar(no)});
    portable::enqueue({&gemm, {2, {n, m, 1}, {1, 1, 1}, {0, 0, 0}, {n, m, 1}}, args},
                      {gpu, nullptr, [&](portable::Routine chosen, const Launch &step) {
                           EXPECT_EQ(chosen, portable::Routine::wide_gemm);
                           run(routine, step);
                       }});
    EXPECT_EQ(c, expected);
}

} // namespace
} // namespace het::core::opencl
