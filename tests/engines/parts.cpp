// SPDX-License-Identifier: MIT
// A program's own kernels can't tell that the device holds only parts of their buffers.
#include "engines/fixture.hpp"
#include "engines/functors.hpp"

namespace het::test {
namespace {

class TightSourceEngine : public TightEngine {};

class TightNativeEngine : public TightEngine {
protected:
    void SetUp() override {
        if (!runs_functors()) {
            GTEST_SKIP() << "the " << GetParam().engine << " engine runs no functors";
        }
        TightEngine::SetUp();
    }
};

INSTANTIATE_TEST_SUITE_P(All, TightSourceEngine, all_targets(), label_of);
INSTANTIATE_TEST_SUITE_P(All, TightNativeEngine, all_targets(), label_of);

constexpr const char *source = R"(
kernel void cross(global const uint *in, global uint *out, ulong pitch) {
    const size_t x = get_global_id(0), y = get_global_id(1), at = y * pitch + x;
    out[at] = in[at] + (y > 0 ? 3 * in[at - pitch] : 0) + (x > 0 ? 5 * in[at - 1] : 0) +
              (y + 1 < get_global_size(1) ? 7 * in[at + pitch] : 0);
}

kernel void fours(global const uint4 *in, global uint4 *out) {
    const size_t i = get_global_id(0);
    out[i] = in[i] + (i > 0 ? ((global const uint *)in)[4 * i - 1] : 0);
}
)";

TEST_P(TightSourceEngine, AStencilOnATileSeesItsHalo) {
    constexpr std::size_t width = 97;
    constexpr std::size_t height = 1500;
    constexpr std::size_t pitch = width + 6;
    auto ins = random_values<std::uint32_t>((height + 5) * pitch, 1);
    auto outs = random_values<std::uint32_t>(ins.size(), 2);
    auto wanted = outs;
    for (std::size_t y = 0; y < height; ++y) {
        for (std::size_t x = 0; x < width; ++x) {
            const std::size_t at = ((y + 3) * pitch) + x + 2;
            wanted[at] = ins[at] + (y > 0 ? 3 * ins[at - pitch] : 0) +
                         (x > 0 ? 5 * ins[at - 1] : 0) + (y + 1 < height ? 7 * ins[at + pitch] : 0);
        }
    }
    const Buffer in(context(), ins, height + 5, pitch);
    const Buffer out(context(), outs, height + 5, pitch);
    context().submit(
        AnyKernel::opencl("cross", source), here({.range = {width, height}}),
        in.tile(3, 2, height, width).touching(along(HET_Y, 1, 1), along(HET_X, 1, 1)),
        out.tile(3, 2, height, width).touching(along(HET_Y), along(HET_X)).as(HET_WRITE),
        std::uint64_t{pitch});
    EXPECT_TRUE(contents(out) == wanted);
}

TEST_P(TightSourceEngine, VectorsStayAlignedWhereverAPartStarts) {
    constexpr std::size_t size = std::size_t{4} * 1001 * 51;
    auto ins = random_values<std::uint32_t>(size, 3);
    std::vector<std::uint32_t> wanted(size);
    for (std::size_t at = 0; at < size; ++at) {
        wanted[at] = ins[at] + (at >= 4 ? ins[(at / 4 * 4) - 1] : 0);
    }
    // The halo makes parts start at odd elements, and so do rows of an odd length.
    for (const std::size_t cols : {size, std::size_t{51}}) {
        const Buffer in(context(), ins, size / cols, cols);
        const Buffer<std::uint32_t> out(context(), size / cols, cols);
        context().submit(AnyKernel::opencl("fours", source), here({.range = size / 4}),
                         in.each(4, 1), out.each(4).as(HET_WRITE));
        EXPECT_TRUE(contents(out) == wanted) << cols << " columns";
    }
}

TEST_P(TightNativeEngine, AFunctorIndexesALongRow) {
    auto xs = random_values<float>(400'003, 1);
    const Buffer x(context(), xs);
    const Buffer<float> y(context(), xs.size());
    context().submit(line_kernel(0.5F), here({.range = xs.size()}), Slope{2, 8}, x.each(),
                     y.each());
    const auto ys = y.read();
    for (std::size_t index = 0; index < xs.size(); ++index) {
        ASSERT_EQ(ys[index], (xs[index] * 16) + 0.5F) << index;
    }
}

TEST_P(TightNativeEngine, AFunctorGetsThePitchOfEachTile) {
    constexpr std::size_t side = 90;
    constexpr std::size_t tiles = 4;
    constexpr std::size_t rounds = 2;
    const Buffer<std::uint64_t> grid(context(), side * tiles, side * tiles);
    for (std::size_t turn = 0; turn < rounds * tiles * tiles; ++turn) {
        context().submit(place_kernel(), here({.range = {side, side}}), side,
                         grid.tile(turn / tiles % tiles * side, turn % tiles * side, side, side));
    }
    const auto values = grid.read();
    for (std::size_t index = 0; index < values.size(); ++index) {
        ASSERT_EQ(values[index], rounds * ((index / grid.cols() % side * 100) + (index % side)))
            << index;
    }
}

TEST_P(TightEngine, AJobThatCannotBeCutToFitSaysSo) {
    if (!GetParam().discrete) {
        GTEST_SKIP() << "the device computes in the host's memory";
    }
    const Buffer<float> a(context(), 300, 300);
    static_assert(sizeof(float) * 300 * 300 > limit);
    EXPECT_THAT([&] { potrf(context(), a, here()).wait(); }, fails_with(ENOMEM));
}

} // namespace
} // namespace het::test
