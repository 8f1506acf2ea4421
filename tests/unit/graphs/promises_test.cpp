// SPDX-License-Identifier: MIT
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

using namespace std::chrono_literals;
using Promises = GraphTest;

TEST_F(Promises, JobsWaitUntilAnotherThreadKeepsIt) {
    for (const char *where : everywhere) {
        SCOPED_TRACE(where);
        const Buffer<int> x(context(), 1);
        Promise promise(context());
        Job job = on(where);
        job.after = {promise.event().get()};
        const Event waiting = context().submit(increment, job, x);
        EXPECT_FALSE(waiting.wait_for(5ms));
        EXPECT_FALSE(context().wait_for(0ms));
        EXPECT_FALSE(promise.event().cancel());
        const std::jthread store([&] { promise.keep(); });
        EXPECT_EQ(x.read()[0], 1);
        EXPECT_EQ(result_of(promise.event()), 0);
    }
}

TEST_F(Promises, AFailedOrDroppedOneCancelsOnlyItsDependants) {
    const Buffer<int> x(context(), 1);
    const Buffer<int> y(context(), 1);
    Promise failed(context());
    const Event early = context().submit(increment, {.after = {failed.event().get()}}, x);
    context().submit(increment, 1, y);
    failed.fail({EPIPE, "the peer {left}"});
    EXPECT_THAT([&] { failed.event().wait(); },
                testing::ThrowsMessage<Error>(testing::StrEq("the peer {left}")));
    EXPECT_EQ(result_of(failed.event()), EPIPE);
    EXPECT_EQ(result_of(early), ECANCELED);
    EXPECT_THAT([&] { x.read(); }, fails_with(EPIPE));
    EXPECT_EQ(y.read()[0], 1);
    EXPECT_EQ(result_of(context().submit(increment, {.after = {failed.event().get()}}, y)),
              ECANCELED);

    const Buffer<int> z(context(), 1);
    const Event orphan =
        context().submit(increment, {.after = {Promise(context()).event().get()}}, z);
    EXPECT_EQ(result_of(orphan), ECANCELED);
}

TEST_F(Promises, AWrongResultLeavesItUnkept) {
    het_promise *promise = nullptr;
    ASSERT_EQ(het_promise_create(context().get(), &promise, nullptr), 0);
    EXPECT_EQ(het_promise_keep(promise, EPIPE, nullptr), -EINVAL);
    EXPECT_FALSE(context().wait_for(0ms));
    EXPECT_EQ(het_promise_keep(promise, 0, nullptr), 0);
    EXPECT_TRUE(context().wait_for(ages));
    EXPECT_THAT([&] { Graph(context(), [&] { const Promise recorded(context()); }); },
                fails_with(EINVAL));
}

} // namespace
} // namespace het::test
