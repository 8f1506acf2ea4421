// SPDX-License-Identifier: MIT
// A failure stays until the program has seen it, and a job that never started spoils nothing.
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

class Unseen : public GraphTest {
protected:
    /// No device of these contexts takes CUDA source, so its jobs are refused.
    AnyKernel refused =
        Kernel<InOut<int>>::cuda("k", "__global__ void k(int *x) { x[0] = 9; }").untyped();
    Kernel<InOut<int>> broken = cpu_kernel("broken", [](Item, InOut<int> x) {
        x[0] = -1;
        throw Error(EDOM, "half done");
    });

    /// What the library writes when the context ends.
    std::string last_words() {
        testing::internal::CaptureStderr();
        close();
        return testing::internal::GetCapturedStderr();
    }
};

TEST_F(Unseen, AJobThatNeverStartedLeavesItsBuffersAsTheyWere) {
    for (const char *where : everywhere) {
        for (const het_use use : {HET_UPDATE, HET_WRITE}) {
            const Buffer<int> x(context(), 1);
            context().submit(increment, on(where), x);
            EXPECT_EQ(result_of(context().submit(refused, {}, x.as(use))), ENOTSUP);
            EXPECT_EQ(x.read()[0], 1);
            context().submit(increment, on(where), x);
            EXPECT_EQ(x.read()[0], 2);
        }
    }
}

TEST_F(Unseen, ItsDependantsAreCancelledUntilTheProgramIsTold) {
    const Buffer<int> x(context(), 1);
    const Buffer<int> y(context(), 1);
    const Event root = context().submit(refused, {}, x);
    yield_until([&] { return root.done(); });
    context().submit(increment, {}, x);
    context().submit(copy, {}, x, y);
    EXPECT_THAT([&] { y.read(); }, fails_with(ENOTSUP));
    EXPECT_EQ(x.read()[0], 0);
    EXPECT_EQ(y.read()[0], 0);

    context().submit(increment, {.after = {root.get()}}, y);
    EXPECT_THAT([&] { y.read(); }, fails_with(ENOTSUP));
}

TEST_F(Unseen, ItDoesNotUncoverWhatAnEarlierJobHasSpoiled) {
    for (const bool pending : {false, true}) {
        for (const bool read_between : {false, true}) {
            const Buffer<int> x(context(), 1);
            const Buffer<int> y(context(), 1);
            Gate gate(context(), x);
            context().submit(broken, {}, x);
            if (read_between) {
                context().submit(copy, {}, x, y);
            }
            if (!pending) {
                gate.open();
                het_context_wait(context().get());
            }
            const Event event = context().submit(refused, {}, x.as(HET_WRITE));
            gate.open();
            EXPECT_NE(result_of(event), 0);
            het_context_wait(context().get());
            EXPECT_THAT([&] { x.read(); }, testing::Throws<Error>());
        }
    }
}

TEST_F(Unseen, AWaitNamesEveryFailureThatNoCallHasReturned) {
    const Buffer<int> x(context(), 3);
    EXPECT_EQ(result_of(context().submit(refused, {}, x.tile(0, 0, 1, 1))), ENOTSUP);
    context().submit(broken, {}, x.tile(0, 1, 1, 1));
    EXPECT_THAT([&] { context().wait(); }, fails_with(ENOTSUP, "half done"));
    EXPECT_NO_THROW(context().wait());
}

TEST_F(Unseen, AWrappingBuffersDestructorLeavesItsFailureToTheContext) {
    std::vector<int> values(1);
    context().submit(broken, {}, Buffer(context(), values));
    EXPECT_THAT([&] { context().wait(); }, fails_with(EDOM, "half done"));
    EXPECT_EQ(last_words(), "");

    context().submit(broken, {}, Buffer(context(), values));
    EXPECT_THAT(last_words(), testing::HasSubstr("broken: half done"));
}

TEST_F(Unseen, SoDoesAWriteBackThatFails) {
    std::vector<int> values(1);
    {
        const Buffer x(context(), values);
        context().submit(increment, on("model0"), x).wait();
        first->lost = true;
    }
    EXPECT_THAT([&] { context().wait(); }, fails_with(ENODEV));
}

TEST_F(Unseen, NothingIsPrintedOfWhatTheProgramKnows) {
    {
        std::vector<int> values(1);
        const Buffer x(context(), values);
        const Buffer<int> y(context(), 1);
        EXPECT_EQ(result_of(context().submit(broken, {}, x)), EDOM);
        const Gate gate(context(), y);
        EXPECT_TRUE(context().submit(increment, {}, y).cancel());
    }
    EXPECT_EQ(last_words(), "");
}

} // namespace
} // namespace het::test
