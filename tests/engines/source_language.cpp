// SPDX-License-Identifier: MIT
// One OpenCL C source means the same on every engine, and a wrong one gets a clear error.
#include "engines/fixture.hpp"
#include "engines/language_samples.hpp"
#include "engines/math_samples.hpp"
#include "engines/slicing_samples.hpp"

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
    const auto pocl = is("accel") ? std::vector<double>()
                                  : run(reference_context(), reference_context().device("cpu0"));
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
    EXPECT_THAT(
        [&] { submit(std::array<char, 16>{}).wait(); },
        fails_with(EINVAL, "'b' of kernel 'scalars' has 16 bytes, but the source takes 24"));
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
    EXPECT_THAT(run, fails_with(ENOEXEC, compiles_for_cuda() ? "source(7)" : "source:7:"));
}

TEST_P(SourceEngine, RunsWhatIsOutsideTheSubsetOrRefusesIt) {
    const auto kernel = AnyKernel::opencl("k", R"(kernel void k(global int4 *x) {
        *x = shuffle(*x, (uint4)(3, 2, 1, 0));
    })");
    std::vector values{1, 2, 3, 4};
    Buffer x(context(), values);
    const auto run = [&] { context().submit(kernel, here({.range = 1, .group = 1}), x).wait(); };
    if (compiles_for_cuda()) {
        EXPECT_THAT(run, testing::ThrowsMessage<Error>(testing::HasSubstr("line 2: 'shuffle'")));
    } else {
        run();
        EXPECT_THAT(contents(x), testing::ElementsAre(4, 3, 2, 1));
    }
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
                .submit(AnyKernel::opencl("count", samples::opencl_kernels),
                        here({.range = counts.size(), .group = counts.size()}), counts)
                .wait();
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("the device allows")));
}

} // namespace
} // namespace het::test
