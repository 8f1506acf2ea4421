// SPDX-License-Identifier: MIT
// Large built-ins that run as a pipeline of smaller ones on a discrete device.
#include "support/context.hpp"
#include "support/model_device.hpp"

#include <numeric>

namespace het::test {
namespace {

constexpr std::size_t n = 2100;

class Stages : public testing::Test {
protected:
    Stages() {
        model->link_bytes_per_s = 1e8;
        context.device("model0").open();
    }

    /// Makes `a` the product of a lower triangle of ones and its transpose, with -1 above the
    /// diagonal.
    static void fill(Buffer<float> &a) {
        for (std::size_t index = 0; float &element : a.write()) {
            element = index % n <= index / n ? static_cast<float>(1 + (index % n)) : -1;
            ++index;
        }
    }
    /// Loads the kernels of a potrf's stages.
    void load_kernels(const View<float> &a) {
        const auto tile = [&](std::uint64_t col) { return a.tile(0, col, 1, 1); };
        context.explain(AnyKernel::builtin("trsm"), on_device, tile(0), tile(1));
        context.explain(AnyKernel::builtin("syrk"), on_device, tile(0), tile(1));
        context.explain(AnyKernel::builtin("gemm"), on_device, tile(0), tile(1), tile(2));
    }

    std::shared_ptr<Model> model = std::make_shared<Model>();
    Context context = make_context({.models = {model}});
    Job on_device{.device = context.device("model0")};
};

TEST_F(Stages, PotrfCopiesLittleMoreThanItsTriangle) {
    Buffer<float> a(context, n, n);
    fill(a);
    load_kernels(a);
    const std::uint64_t before = model->uploaded;
    const Event event = potrf(context, a, on_device);
    for (std::size_t index = 0; const float element : a.read()) {
        ASSERT_EQ(element, index % n <= index / n ? 1 : -1) << index;
        ++index;
    }
    const auto shares = event.shares();
    ASSERT_EQ(shares.size(), 1U);
    EXPECT_NEAR(shares[0].share, 1, 1e-9);
    EXPECT_EQ(shares[0].bytes_moved, 2 * (model->uploaded - before));
    EXPECT_LT(model->uploaded - before, 0.6 * n * n * sizeof(float));
}

TEST_F(Stages, PotrfNamesTheMinorOfTheWholeMatrixAndCancelsWhatFollows) {
    Buffer<float> a(context, n, n);
    const Buffer<float> sum(context, 1);
    fill(a);
    a.update()[1500 * (n + 1)] = 0;
    load_kernels(a);
    const std::uint64_t before = model->launches;
    const Event event = potrf(context, a, on_device);
    const Event next = reduce(context, a, sum);
    EXPECT_THAT([&] { event.wait(); }, fails_with(EDOM, "minor 1501)"));
    EXPECT_THAT([&] { next.wait(); }, fails_with(ECANCELED, "minor 1501)"));
    EXPECT_GT(model->launches - before, 10U);
}

TEST_F(Stages, GemmInEveryLayoutCopiesEachElementOnce) {
    // a is a permutation, so that row i of the result is row 11 i of b.
    Buffer<float> a(context, n + 1, n + 2);
    Buffer<float> b(context, n, n);
    Buffer<float> c(context, n, n);
    for (const bool transposed : {false, true}) {
        const auto ones = a.write();
        std::ranges::fill(ones, 0);
        for (std::size_t i = 0; i < n; ++i) {
            const std::size_t l = 11 * i % n;
            ones[((1 + (transposed ? l : i)) * (n + 2)) + 2 + (transposed ? i : l)] = 1;
        }
        const auto numbers = b.write();
        std::iota(numbers.begin(), numbers.end(), 0.0F);
        std::ranges::fill(c.write(), NAN);
        const std::uint64_t launches = model->launches;
        const Event event =
            gemm(context, a.tile(1, 2, n, n), b, c, {2, 0, transposed, transposed}, on_device);
        for (std::size_t index = 0; const float element : c.read()) {
            const std::size_t l = 11 * (index / n) % n;
            ASSERT_EQ(element,
                      2 * numbers[transposed ? (index % n * n) + l : (l * n) + (index % n)])
                << index;
            ++index;
        }
        EXPECT_EQ(model->launches - launches, 12U);
        EXPECT_EQ(event.shares().at(0).bytes_moved, 3 * n * n * sizeof(float));
    }
}

TEST(StagesWithSlowCommands, AreLeftOutIfTheyCostMoreThanTheyHide) {
    const auto launches_with = [](core::Seconds null_command) {
        const auto model = std::make_shared<Model>();
        model->null_command = null_command;
        // Its copies then outweigh its launches, whatever size of product the calibration reaches.
        model->seconds_per_item = 1e-13;
        Context context = make_context({.models = {model}});
        context.device("model0").open();
        Buffer<float> a(context, n, n);
        Buffer<float> c(context, n, n);
        std::ranges::fill(a.write(), 1);
        const std::uint64_t before = model->launches;
        gemm(context, a, a, c, {}, {.device = context.device("model0")});
        EXPECT_EQ(std::ranges::count(c.read(), n), n * n);
        return model->launches - before;
    };
    EXPECT_EQ(launches_with(core::Seconds(1e-5)), 12U);
    EXPECT_EQ(launches_with(core::Seconds(1e-3)), 1U);
}

} // namespace
} // namespace het::test
