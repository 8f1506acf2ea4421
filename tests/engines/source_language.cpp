// SPDX-License-Identifier: MIT
// One OpenCL C source means the same on every engine, and a wrong one gets a clear error.
#include "engines/fixture.hpp"
#include "engines/language_samples.hpp"
#include "engines/math_samples.hpp"
#include "engines/slicing_samples.hpp"

#include <fstream>

namespace het::test {
namespace {

TEST_P(SourceEngine, GivesOpenClsMeaningWhereCudaHasAnother) {
    Buffer<std::int64_t> out(context(), samples::traps.size());
    context().submit(AnyKernel::opencl("traps", samples::traps_source()),
                     here({.range = 1, .group = 1}), out, 1);
    const auto values = out.read();
    for (std::size_t i = 0; i < values.size(); ++i) {
        const samples::Trap &trap = samples::traps[i];
        EXPECT_EQ(values[i], trap.expected) << trap.setup << " " << trap.value;
    }
}

TEST_P(SourceEngine, ComputesMathAsTheHostAndPoclDo) {
    const auto formulas = samples::formulas();
    const auto kernel = AnyKernel::opencl("math", samples::math_source());
    const auto run = [&](Context &on, const Device &where) {
        Buffer<double> out(on, 2, formulas.size());
        on.submit(kernel, {.range = 1, .group = 1, .device = where}, out, samples::math_x,
                  samples::math_y);
        return contents(out);
    };
    const auto values = run(context(), device());
    // An accel device is tested in an emulated guest, where PoCL would take minutes to compile.
    const auto pocl = is("accel")
                          ? std::vector<double>()
                          : run(reference_context(), reference_context().device("cpu0/opencl"));
    for (std::size_t i = 0; i < values.size(); ++i) {
        const samples::Formula &formula = formulas[i % formulas.size()];
        const double exact = i < formulas.size() ? 2e-6 : 4e-15;
        const double tolerance = (formula.fast ? 1e-3 : exact) * std::abs(formula.expected);
        EXPECT_NEAR(values[i], formula.expected, tolerance) << formula.call;
        if (!pocl.empty()) {
            EXPECT_NEAR(values[i], pocl[i], 2 * tolerance) << formula.call;
        }
    }
}

TEST_P(SourceEngine, PassesScalarsOfEveryLayout) {
    struct Record {
        std::int8_t tag;
        double weight;
        std::int16_t tail;
    };
    const auto kernel = AnyKernel::opencl("scalars", samples::opencl_kernels);
    Buffer<double> out(context(), 7);
    const auto submit = [&](const auto &record) {
        return context().submit(kernel, here({.range = 1}), std::int8_t{-3}, record,
                                std::uint16_t{60000}, std::array<float, 4>{1, 2, 3, 4},
                                std::int64_t{1} << 40U, out);
    };
    submit(Record{-7, 0.5, 300});
    EXPECT_THAT(contents(out), testing::ElementsAre(-3, -7, 0.5, 300, 60000, 4, 0x1p40));
    EXPECT_THAT([&] { submit(std::array<char, 16>{}).wait(); },
                fails_with(EINVAL, "('b') must be 24 bytes, not 16"));
}

TEST_P(SourceEngine, ACompileErrorCarriesTheLogWithTheUsersLine) {
    const auto kernel = AnyKernel::opencl("broken", "#define ID \\\n get_global_id(0)\n"
                                                    "kernel void broken(global int *x,\n"
                                                    "                   int n) {\n"
                                                    "#pragma unroll\n"
                                                    "    for (int i = 0; i < 2; ++i)\n"
                                                    "        x[ID] = misspelt;\n}");
    const auto run = [&] {
        const Buffer<int> x(context(), 1);
        context().submit(kernel, here({.range = 1}), x, 1).wait();
    };
    EXPECT_THAT(run, fails_with(ENOEXEC, "misspelt"));
    EXPECT_THAT(run, fails_with(ENOEXEC, "source:7:17:"));
}

TEST_P(SourceEngine, TakesOptionsAndIncludes) {
    const Scratch folder;
    std::ofstream(folder.path() / "twice.h") << "#define TWICE(x) (FACTOR * (x))\n";
    const auto kernel =
        AnyKernel::opencl("k", R"(
        #include "twice.h"
        kernel void k(global int *x) { x[0] = TWICE(21); x[1] = sizeof(1.5) + sizeof(1e3) + sizeof(15); })",
                          "-D FACTOR=2 -cl-single-precision-constant -I " + folder.path().string());
    std::filesystem::remove(folder.path() / "twice.h"); // it has been read by now
    const Buffer<int> x(context(), 2);
    context().submit(kernel, here({.range = 1}), x);
    EXPECT_THAT(contents(x), testing::ElementsAre(42, 12));
}

TEST_P(SourceEngine, IgnoresImagesAndErrorsInWhatTheKernelDoesNotUse) {
    const auto kernel = AnyKernel::opencl("k", R"(
        constant sampler_t nearest = CLK_FILTER_NEAREST;
        float4 pixel(read_only image2d_t image) { return read_imagef(image, nearest, (int2)0); }
        __attribute__((reqd_work_group_size(1, 1, 1)))
        kernel void other(read_only image2d_t image, global float4 *x) { *x = pixel(image); }
        void unused(void) { misspelt(); }
        inline int seven(void) { return 7; }
        kernel void k(global int x[]) { x[0] = seven(); })");
    const Buffer<int> x(context(), 1);
    context().submit(kernel, here({.range = 1}), x);
    EXPECT_EQ(x.read()[0], 7);
}

TEST_P(SourceEngine, HasTheFunctionsThatNoOtherLanguageHas) {
    const auto kernel = AnyKernel::opencl("k", R"(
        constant int order[] = {3, 2, 1, 0};
        kernel void k(constant int *table, global int *x, global half *halves) {
            local int copy[4];
            event_t done = async_work_group_copy(copy, x, 4, 0);
            wait_group_events(1, &done);
            vstore4(shuffle(vload4(0, copy), as_uint4(vload4(0, order))), 0, x);
            vstore_half_rtz(x[0] + 0.999f, 1, halves);
            x[4] = vload_half(1, halves) * 256;
            x[5] = mad_hi(1 << 30, x[0], table[x[3]]);
            x[6] = add_sat((char)100, (char)(25 * x[0])) + convert_int_rtp(0.25f * x[3]);
            x[7] = rootn(27.0f * x[3], 3) + ilogb(1024.0f * x[3]) + 0.5f;
        })");
    std::vector table{0, 70};
    std::vector values{1, 2, 3, 4, 0, 0, 0, 0};
    const Buffer x(context(), values);
    context().submit(kernel, here({.range = 1, .group = 1}), Buffer(context(), table), x,
                     Buffer<std::uint16_t>(context(), 2));
    EXPECT_THAT(contents(x), testing::ElementsAre(4, 3, 2, 1, 1279, 71, 128, 13));
}

TEST_P(SourceEngine, RefusesMoreThanTheDeviceHas) {
    Buffer<int> x(context(), 16);
    EXPECT_THAT(
        [&] {
            context()
                .submit(AnyKernel::opencl("mirror", samples::opencl_kernels), here({.range = 16}),
                        Local{16}, x, Local{1U << 30U})
                .wait();
        },
        fails_with(EINVAL, "bytes of local memory"));
    Buffer<std::uint32_t> counts(context(), 1U << 16U);
    EXPECT_THAT(
        [&] {
            context()
                .submit(AnyKernel::opencl(
                            "k", "kernel void k(global uint *x) { x[get_local_id(0)] = 1; }"),
                        here({.range = counts.size(), .group = counts.size()}), counts)
                .wait();
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("the device allows")));
}

} // namespace
} // namespace het::test
