// SPDX-License-Identifier: MIT
#include "unit/runtime/rig.hpp"

#include <fstream>

namespace het::test {
namespace {

using testing::Each;

class Failures : public WithModels {
protected:
    Kernel<In<int>, Out<int>> failing =
        cpu_kernel("failing", [](Item, In<int>, Out<int>) { throw Error(ERANGE, "out of luck"); });
};

TEST_F(Failures, TravelToReadersOnEveryDeviceButNotToWriters) {
    for (const char *where : {"cpu0", "model0", "model1"}) {
        SCOPED_TRACE(where);
        const Buffer<int> input(context(), 1);
        const Buffer<int> bad(context(), 1);
        const Buffer<int> next(context(), 1);
        const Buffer<int> last(context(), 1);
        const Event root = context().submit(failing, on(where), input, bad);
        const Event child = context().submit(copy_ints(), on("model0"), bad, next);
        const Event grandchild = context().submit(copy_ints(), on("cpu0"), next, last);
        context().submit(add_one(), on("model1"), input);
        context().submit(copy_ints(), on("model1"), input, bad);

        EXPECT_THAT([&] { root.wait(); }, fails_with(ERANGE, "failing: out of luck"));
        EXPECT_THAT([&] { child.wait(); }, fails_with(ECANCELED, "out of luck"));
        EXPECT_THAT([&] { grandchild.wait(); }, fails_with(ECANCELED, "out of luck"));
        EXPECT_THAT([&] { last.read(); }, fails_with(ERANGE));
        EXPECT_EQ(bad.read()[0], 1);
        EXPECT_THAT([&] { context().wait(); }, fails_with(ERANGE));
        EXPECT_NO_THROW(context().wait());
    }
}

TEST_F(Failures, ReachJobsThatAreSubmittedAfterwards) {
    const Buffer<int> input(context(), 1);
    const Buffer<int> bad(context(), 1);
    const Event root = context().submit(failing, {}, input, bad);
    EXPECT_THROW(root.wait(), Error);
    const auto never =
        cpu_kernel("never", [](Item, In<int>) { ADD_FAILURE() << "a cancelled job ran"; });
    EXPECT_THAT([&] { context().submit(never, {}, bad).wait(); }, fails_with(ECANCELED));
    EXPECT_THAT([&] { context().submit(never, {.after = {root.get()}}, input).wait(); },
                fails_with(ECANCELED));
}

TEST_F(Failures, AnExceptionOnOneCoreFailsTheWholeJob) {
    const auto picky = cpu_kernel("picky", [](Item i) {
        if (i == 77'777) {
            throw std::logic_error("not this one");
        }
    });
    EXPECT_THAT([&] { context().submit(picky, 100'000).wait(); }, fails_with(EIO, "not this one"));
}

TEST_F(Failures, ACancelledJobStillKeepsItsPlaceInTheOrder) {
    const Buffer<int> x(context(), 1);
    const Buffer<int> seen(context(), 1);
    const Buffer<int> bad(context(), 1);
    const Buffer<int> one(context(), 1);
    context().submit(add_one(), on("cpu0"), one);
    context().submit(failing, on("cpu0"), one, bad);
    first->stalled = true;
    context().submit(copy_ints(), on("model0"), x, seen);
    context().submit(copy_ints(), on("model0"), bad, x);
    const Event overwrite = context().submit(copy_ints(), on("cpu0"), one, x);
    context().submit(cpu_kernel("other", [](Item) {}), on("cpu0")).wait();
    EXPECT_FALSE(overwrite.done());
    first->stalled = false;
    EXPECT_EQ(seen.read()[0], 0);
    EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Failures, AFailedUploadFailsItsJobAndIsRepeatedForTheNext) {
    std::vector<int> values(10, 3);
    const Buffer x(context(), values);
    const Buffer<int> y(context(), 10);
    first->uploads_to_fail = 1;
    EXPECT_THAT([&] { context().submit(copy_ints(), on("model0", 10), x, y).wait(); },
                fails_with(EIO, "upload"));
    context().submit(copy_ints(), on("model0", 10), x, y);
    EXPECT_THAT(y.read(), Each(3));
}

TEST_F(Failures, ALostDeviceTakesOnlyWhatItAloneHeld) {
    std::vector<int> values(10, 3);
    const Buffer shared(context(), values);
    const Buffer<int> only_there(context(), 10);
    context().submit(copy_ints(), on("model0", 10), shared, only_there).wait();
    first->lost = true;
    EXPECT_THAT([&] { only_there.read(); }, fails_with(ENODEV));
    EXPECT_THAT([&] { context().submit(add_one(), on("model0", 10), shared).wait(); },
                fails_with(ENODEV, "lost"));
    const Buffer<int> copy(context(), 10);
    std::vector<int> more(10, 4);
    context().submit(copy_ints(), 10, Buffer(context(), more), copy);
    EXPECT_THAT(copy.read(), Each(4));
}

TEST_F(Failures, ADeviceThatDoesNotStartIsLeftOutWithAWarning) {
    first->fails_to_open = true;
    EXPECT_THAT([&] { context().device("model0").open(); }, fails_with(ENODEV, "no power"));
    EXPECT_THAT(het_context_warning(context().get()), testing::HasSubstr("model0"));
    EXPECT_EQ(het_context_warning(context().get()), nullptr);
    const Buffer<int> x(context(), 1);
    context().submit(add_one(), 1, x);
    EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Failures, AJobThatDoesNotFitFailsWithTheSizes) {
    first->memory_bytes = 1000;
    const Buffer<int> x(context(), 251);
    EXPECT_THAT([&] { context().submit(add_one(), on("model0", 1), x).wait(); },
                fails_with(ENOMEM, "needs 1004 bytes at once, and the device can hold 1000"));
    for (int round = 0; round < 3; ++round) {
        context().submit(add_one(), on("model0", 1), Buffer<int>(context(), 250)).wait();
    }
}

TEST_F(Failures, ADamagedStoreCostsOnlyAWarning) {
    const Scratch scratch;
    rig.store = scratch.path() / "profiles.db";
    std::ofstream(rig.store) << std::string(5000, 'x');
    Buffer<float> x(context(), 8);
    const Buffer<float> y(context(), 8);
    std::ranges::fill(x.write(), 1);
    axpy(context(), 2, x, y);
    EXPECT_THAT(y.read(), Each(2));
    EXPECT_THAT(het_context_warning(context().get()), testing::HasSubstr("profiles.db"));
}

} // namespace
} // namespace het::test
