// SPDX-License-Identifier: MIT
// Mistakes that would give a wrong result or a fault on some device.
#include "engines/fixture.hpp"
#include "engines/functors.hpp"

namespace het::test {
namespace {

TEST_P(NativeEngine, AMissingHaloFailsTheJobAndTheReplay) {
    const auto neighbours = neighbours_kernel();
    for (const std::size_t n : {100, 3'000'000}) {
        Buffer<float> x(context(), n);
        const Buffer<float> y(context(), n);
        std::ranges::fill(x.write(), 1);
        const auto submit = [&](std::uint32_t halo) {
            return context().submit(neighbours, here({.range = n}), x.each(1, halo), y.each());
        };
        const Graph graph(context(), [&] {
            for (const std::uint32_t halo : {1, 1, 0}) {
                submit(halo);
            }
        });
        for (int round = 0; round < 3; ++round) {
            EXPECT_THAT([&] { submit(0).wait(); }, fails_with(EFAULT, "argument 1"));
            EXPECT_THAT([&] { graph.replay().wait(); }, fails_with(EFAULT, "argument 1"));
            submit(1);
            EXPECT_EQ(std::ranges::count(y.read(), 2), n - 2);
        }
    }
    het_context_wait(context().get());
}

TEST_P(SourceEngine, AMisalignedViewOfStructsWorksOrIsRefused) {
    const auto step = AnyKernel::opencl("step", R"(
        typedef struct { float4 place, speed; } Body;
        kernel void step(global Body *bodies) {
            bodies[get_global_id(0)].place += bodies[get_global_id(0)].speed;
        })");
    Buffer<float> x(context(), 8 + (8 * 64));
    std::ranges::fill(x.write(), 1);
    const auto run_from = [&](std::size_t first) {
        context()
            .submit(step, here({.range = 64}), x.tile(0, first, 1, std::size_t{8} * 64))
            .wait();
    };
    run_from(8);
    EXPECT_EQ(std::ranges::count(x.read(), 2), 4 * 64);
    std::ranges::fill(x.write(), 1);
    if (is("opencl")) {
        EXPECT_THAT([&] { run_from(1); }, fails_with(EINVAL, "multiple of 16 bytes"));
    } else {
        run_from(1);
    }
    EXPECT_EQ(std::ranges::count(x.read(), 2), is("opencl") ? 0 : 4 * 64);
    het_context_wait(context().get());
}

} // namespace
} // namespace het::test
