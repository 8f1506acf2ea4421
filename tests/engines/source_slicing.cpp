// SPDX-License-Identifier: MIT
// A kernel given as source can't tell that it was sliced, or that its buffers are views.
#include "engines/fixture.hpp"
#include "engines/slicing_samples.hpp"

#include <numeric>

namespace het::test {
namespace {

using Triple = std::array<std::uint64_t, 3>;
using Values = std::vector<std::uint64_t>;

AnyKernel sample(const char *name) { return AnyKernel::opencl(name, samples::opencl_kernels); }

/// With ones for the dimensions that it lacks.
Triple padded(const Range &range) {
    Triple sizes{1, 1, 1};
    std::copy_n(range.sizes.begin(), range.dims, sizes.begin());
    return sizes;
}

std::uint64_t volume(const Triple &sizes) { return sizes[0] * sizes[1] * sizes[2]; }

Triple unravel(std::uint64_t index, const Triple &sizes) {
    return {index % sizes[0], index / sizes[0] % sizes[1], index / sizes[0] / sizes[1]};
}

std::uint64_t pack(const Triple &value, std::uint64_t beyond = 0) {
    return (((((beyond * 1000) + value[2]) * 1000) + value[1]) * 1000) + value[0];
}

Triple combine(const Triple &a, const Triple &b, auto operation) {
    return {operation(a[0], b[0]), operation(a[1], b[1]), operation(a[2], b[2])};
}

/// The parts that cutting `job` at `cut` along each of its dimensions gives.
std::vector<Job> parts_of(const Job &job, const Triple &cut) {
    std::vector<Job> parts;
    for (unsigned upper = 0; upper < 1U << job.range.dims; ++upper) {
        Job &part = parts.emplace_back(job);
        part.part_end = job.range;
        for (unsigned dim = 0; dim < job.range.dims; ++dim) {
            (((upper >> dim) & 1U) != 0 ? part.part_begin : part.part_end).sizes.at(dim) =
                cut.at(dim);
        }
    }
    return parts;
}

/// The kernel adds to its output, so a work-item that runs twice shows, and so does one too many.
void expect_whole_and_sliced(Context &context, const AnyKernel &kernel, const Job &job,
                             const Triple &cut, Values expected) {
    expected.resize(2 * expected.size());
    Buffer<std::uint64_t> whole(context, expected.size());
    Buffer<std::uint64_t> sliced(context, expected.size());
    context.submit(kernel, job, whole);
    for (const Job &part : parts_of(job, cut)) {
        context.submit(kernel, part, sliced);
    }
    EXPECT_EQ(contents(whole), expected);
    EXPECT_EQ(contents(sliced), expected);
}

TEST_P(SourceEngine, SlicesOfOddRangesSeeTheWholeRange) {
    const auto kernel = sample("items");
    for (const Range &range : {Range{601}, Range{37, 13}, Range{33, 9, 5}}) {
        const Triple sizes = padded(range);
        Values expected;
        for (std::uint64_t index = 0; index < volume(sizes); ++index) {
            expected.insert(expected.end(),
                            {pack(unravel(index, sizes)), pack(sizes, 1), 0, range.dims});
        }
        expect_whole_and_sliced(context(), kernel, here({.range = range}),
                                {range.dims == 1 ? 256U : 32U, 8, 2}, expected);
    }
}

TEST_P(SourceEngine, SlicesSeeTheWholeRangesGroups) {
    const auto kernel = sample("groups");
    for (const auto &[range, group] :
         {std::pair{Range{35}, Range{5}}, {Range{12, 15, 8}, Range{4, 3, 2}}}) {
        const Triple sizes = padded(range);
        const Triple local = padded(group);
        Values expected;
        for (std::uint64_t index = 0; index < volume(sizes); ++index) {
            const Triple id = unravel(index, sizes);
            expected.insert(expected.end(),
                            {pack(combine(id, local, std::divides())),
                             pack(combine(sizes, local, std::divides()), 1),
                             pack(combine(id, local, std::modulus())), pack(local, 1)});
        }
        expect_whole_and_sliced(context(), kernel, here({.range = range, .group = group}),
                                combine(local, {2, 1, 3}, std::multiplies()), expected);
    }
}

TEST_P(SourceEngine, RunsMoreGroupsThanAGpusGridHolds) {
    const auto kernel = sample("count");
    for (const Range &range : {Range{2, 70001, 1}, Range{2, 1, 70001}}) {
        std::vector<std::uint32_t> expected(volume(padded(range)));
        std::iota(expected.begin(), expected.end(), 0);
        Buffer<std::uint32_t> out(context(), expected.size());
        context().submit(kernel, here({.range = range, .group = {2, 1, 1}}), out);
        EXPECT_EQ(contents(out), expected);
    }
}

/// Each run of 16 values reversed, plus `bias` of the run.
std::vector<int> mirrored(std::vector<int> values, auto bias) {
    for (auto run = values.begin(); run != values.end(); run += 16) {
        const int added = bias(std::accumulate(run, run + 16, 0));
        std::reverse(run, run + 16);
        std::transform(run, run + 16, run, [&](int value) { return value + added; });
    }
    return values;
}

std::vector<int> counting(std::size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 1);
    return values;
}

TEST_P(SourceEngine, SlicesHaveTheirOwnLocalMemory) {
    auto values = counting(80);
    const auto expected = mirrored(values, std::identity());
    Buffer x(context(), values);
    const auto kernel = sample("mirror");
    for (const Job &part : parts_of(here({.range = 80}), {48})) {
        context().submit(kernel, part, Local{17}, x.each(), Local{64});
    }
    EXPECT_EQ(contents(x), expected);
}

TEST_P(SourceEngine, TakesViewsOfOneBufferThatOverlap) {
    auto values = counting(1000);
    auto expected = values;
    for (std::size_t i = 0; i < 300; ++i) {
        expected[501 + i] = values[3 + i] + values[7];
        expected[i] = values[7 + 900];
    }
    Buffer x(context(), values);
    const auto kernel = sample("add");
    const auto from = [&](std::uint64_t first) { return x.tile(0, first, 1, 1000 - first); };
    context().submit(kernel, here({.range = 300}), from(3), from(7), from(501));
    // The kernel clears c before it reads a, which is the same memory.
    context().submit(kernel, here({.range = 300}), x, from(907), x);
    EXPECT_EQ(contents(x), expected);
}

TEST_P(SourceEngine, TakesVectorsAtAnyAddressOrSaysWhyNot) {
    std::vector<float> memory(1 + 128 + 1);
    std::iota(memory.begin(), memory.end(), 0.0F);
    Buffer x(context(), std::span(memory).subspan(1));
    Buffer<float> y(context(), 65);
    const auto kernel = sample("twice");
    context().submit(kernel, here({.range = 8}), x, y);
    EXPECT_EQ(x.read()[127], 256);
    EXPECT_EQ(y.read()[63], 256);

    const auto shifted = [&] {
        context()
            .submit(kernel, here({.range = 8}), x.tile(0, 1, 1, 128), y.tile(0, 1, 1, 64))
            .wait();
    };
    if (!is("opencl") || !GetParam().discrete) {
        shifted();
        EXPECT_EQ(y.read()[63], 512);
    } else {
        EXPECT_THAT(shifted, fails_with(EINVAL, "multiple of 64 bytes"));
    }
}

class CudaSource : public Engine {};
INSTANTIATE_TEST_SUITE_P(Gpu, CudaSource,
                         testing::Values(Target{"cuda", "gpu0/cuda", "cuda", true}));

TEST_P(CudaSource, SlicesSeeTheWholeGrid) {
    const auto kernel = Kernel<InOut<std::uint64_t>>::cuda("blocks", samples::cuda_kernels);
    for (const Triple &grid : {Triple{3, 4, 5}, Triple{2, 70000, 2}}) {
        Values expected;
        for (std::uint64_t index = 0; index < 2 * volume(grid); ++index) {
            expected.insert(expected.end(), {pack(unravel(index / 2, grid)), pack(grid)});
        }
        expect_whole_and_sliced(
            context(), kernel.untyped(),
            here({.range = {2 * grid[0], grid[1], grid[2]}, .group = {2, 1, 1}}), {2, 3, 1},
            expected);
    }
}

TEST_P(CudaSource, GetsLocalMemoryAsAnOffset) {
    auto values = counting(80);
    const auto expected = mirrored(values, [](int) { return 5; });
    Buffer x(context(), values);
    const auto kernel = Kernel<InOut<int>, Local, int>::cuda("reverse", samples::cuda_kernels);
    for (const Job &part : parts_of(here({.range = 80, .group = 16}), {32})) {
        context().submit(kernel, part, x, Local{100000}, 5);
    }
    EXPECT_EQ(contents(x), expected);
}

TEST_P(CudaSource, RefusesParametersThatTheSourceLacks) {
    const Buffer<int> x(context(), 2, 16);
    const auto failing = [&](const auto &kernel, auto... args) {
        return [=, this] { context().submit(kernel, here({.range = 16}), args...).wait(); };
    };
    EXPECT_THAT(
        failing(Kernel<InOut<int>>::cuda("reverse", samples::cuda_kernels), x.tile(0, 0, 1, 16)),
        fails_with(ENOEXEC, "its CUDA source takes 3"));
    EXPECT_THAT(failing(Kernel<InOut<int>, Local, double>::cuda("reverse", samples::cuda_kernels),
                        x.tile(1, 0, 1, 16), Local{64}, 1.0),
                fails_with(EINVAL, "has 8 bytes, but the source takes 4"));
}

} // namespace
} // namespace het::test
