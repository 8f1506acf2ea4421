// SPDX-License-Identifier: MIT
// What a recording holds, how it is replayed, and how both can be misused.
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

using testing::Each;

/// A call's result is an error, with a message.
testing::AssertionResult refused(int result) {
    return result < 0 && *het_last_error() != '\0'
               ? testing::AssertionSuccess()
               : testing::AssertionFailure() << "it returned " << result;
}

class Recording : public GraphTest {
protected:
    Recording() { start_measured(); }

    Graph increments(const Buffer<int> &x, const std::vector<const char *> &devices) {
        return {context(), [&] {
                    for (const char *where : devices) {
                        context().submit(increment, on(where, x.size()), x.each());
                    }
                }};
    }

    static int replay(const Graph &graph, const std::vector<het_swap> &swaps) {
        const het_replay desc{sizeof desc, static_cast<std::uint32_t>(swaps.size()), swaps.data()};
        return het_graph_replay(graph.get(), &desc, nullptr);
    }
};

TEST_F(Recording, RunsNothingUntilItIsReplayed) {
    const Buffer<int> x(context(), 4);
    const Graph graph = increments(x, {"cpu0", "model0", "model1"});
    context().wait();
    EXPECT_THAT(x.read(), Each(0));
    ASSERT_EQ(het_graph_replay(graph.get(), nullptr, nullptr), 0);
    EXPECT_THAT(x.read(), Each(3));
    EXPECT_EQ(graph.info().jobs, 3U);
    EXPECT_EQ(graph.info().launches, 3U);
    EXPECT_EQ(graph.info().devices, 3U);
    EXPECT_GT(graph.info().makespan_s, 0);
}

TEST_F(Recording, ARunOnOneDeviceBecomesOneLaunch) {
    first->fuses = true;
    const Buffer<int> x(context(), 4);
    const Buffer<int> y(context(), 4);
    const Graph graph = increments(x, std::vector<const char *>(20, "model0"));
    for (int round = 0; round < 5; ++round) {
        graph.replay().wait();
    }
    EXPECT_EQ(graph.info().launches, 1U);
    EXPECT_GT(first->fused, 0U);
    graph.replay({{x, y}});
    graph.replay();
    EXPECT_THAT(x.read(), Each(120));
    EXPECT_THAT(y.read(), Each(20));
}

TEST_F(Recording, TakesOnlyThisThreadsJobsOnThisContext) {
    Context other = make_context();
    const Buffer<int> x(context(), 1);
    const Buffer<int> y(other, 1);
    const Graph graph(context(), [&] {
        context().submit(increment, {}, x);
        other.submit(increment, {}, y).wait();
        std::thread([&] {
            context().submit(increment, {}, x);
            EXPECT_EQ(x.read()[0], 1);
        }).join();
    });
    graph.replay().wait();
    EXPECT_EQ(graph.info().jobs, 1U);
    EXPECT_EQ(x.read()[0], 2);
    EXPECT_EQ(y.read()[0], 1);
}

TEST_F(Recording, KeepsTheOrderThatEventsGive) {
    std::vector<int> order;
    const auto note = cpu_kernel("note", [&](Item, int number) { order.push_back(number); });
    const Graph graph(context(), [&] {
        Event last = context().submit(note, {}, 0);
        for (int number = 1; number < 6; ++number) {
            Job job = on(everywhere.at(number % 3));
            job.after = {last.get()};
            last = context().submit(note, job, number);
        }
    });
    const Buffer<int> x(context(), 1);
    Gate gate(context(), x);
    const Event once = graph.replay({}, {gate.event().get()});
    const Event twice = graph.replay({}, {once.get()});
    EXPECT_FALSE(once.wait_for(std::chrono::milliseconds(2)));
    gate.open();
    twice.wait();
    EXPECT_EQ(order, (std::vector{0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5}));
}

TEST_F(Recording, KeepsItsKernelsAndBuffersUntilItsLastReplayEnds) {
    const auto captured = std::make_shared<int>(9);
    const Buffer<int> result(context(), 1);
    Gate gate(context(), result);
    Graph(context(), [&] {
        const Buffer<int> temporary(context(), 1);
        context().submit(cpu_kernel("nine", [captured](Item, Out<int> out) { out[0] = *captured; }),
                         on("model0"), temporary);
        context().submit(copy, on("cpu0"), temporary, result);
    }).replay({}, {gate.event().get()});
    EXPECT_EQ(captured.use_count(), 2);
    gate.open();
    EXPECT_EQ(result.read()[0], 9);
    close();
    yield_until([&] { return captured.use_count() == 1; });
}

TEST_F(Recording, NeverTouchesWrappedMemoryThatHasBeenGivenBack) {
    std::vector<int> values(4);
    const Graph graph = increments(Buffer(context(), values), {"cpu0"});
    std::ranges::fill(values, 7); // it could as well have been freed
    if (het_graph_replay(graph.get(), nullptr, nullptr) == 0) {
        context().wait();
    }
    EXPECT_THAT(values, Each(7));
}

TEST_F(Recording, IsPlannedAnewWhenADeviceIsLost) {
    first->seconds_per_item = 1e-12;
    Buffer<int> x(context(), 1U << 16U);
    const Graph graph(context(), [&] {
        for (int job = 0; job < 10; ++job) {
            context().submit(increment, x.size(), x.each());
        }
    });
    graph.replay().wait();
    first->lost = second->lost = true;
    for (const char *where : {"model0", "model1"}) {
        EXPECT_EQ(result_of(context().submit(increment, on(where), Buffer<int>(context(), 1))),
                  ENODEV);
    }
    std::ranges::fill(x.write(), 1);
    graph.replay();
    EXPECT_THAT(x.read(), Each(11));
}

TEST_F(Recording, MayBeEmptyOrDiscarded) {
    const Graph empty(context(), [] {});
    EXPECT_EQ(result_of(empty.replay()), 0);
    EXPECT_EQ(empty.info().jobs, 0U);

    const Buffer<int> x(context(), 1);
    const auto abandoned = [&] {
        context().submit(increment, {}, x);
        throw std::domain_error("second thoughts");
    };
    EXPECT_THROW(Graph(context(), abandoned), std::domain_error);
    context().submit(increment, {}, x);
    EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Recording, NeitherNestsNorEndsTwice) {
    const Buffer<int> x(context(), 1);
    const Graph graph(context(), [&] {
        EXPECT_TRUE(refused(het_record_begin(context().get())));
        std::thread([&] { EXPECT_TRUE(refused(het_record_end(context().get(), nullptr))); }).join();
        context().submit(increment, {}, x);
    });
    het_graph *none = nullptr;
    EXPECT_TRUE(refused(het_record_end(context().get(), &none)));
    EXPECT_EQ(none, nullptr);
    graph.replay();
    EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Recording, RefusesAcquisitionsAndBadJobsAndGoesOn) {
    const Buffer<int> x(context(), 1);
    const Graph graph(context(), [&] {
        EXPECT_TRUE(refused(het_buffer_acquire(x.get(), nullptr, HET_READ)));
        EXPECT_TRUE(refused(het_buffer_acquire_async(x.get(), nullptr, HET_READ, nullptr)));
        EXPECT_THAT([&] { context().submit(increment.untyped(), {}, x, x); }, fails_with(EINVAL));
        context().submit(increment, {}, x);
    });
    graph.replay();
    EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Recording, ItsEventsServeOnlyInItself) {
    const Buffer<int> x(context(), 1);
    Event recorded;
    const auto expect_useless = [&] {
        EXPECT_TRUE(refused(het_event_wait(recorded.get())));
        EXPECT_TRUE(refused(het_event_wait_for(recorded.get(), 0)));
        EXPECT_TRUE(refused(het_event_fd(recorded.get())));
        EXPECT_TRUE(refused(het_event_cancel(recorded.get())));
        EXPECT_TRUE(refused(het_event_shares(recorded.get(), nullptr, 0)));
    };
    const Graph graph(context(), [&] {
        recorded = context().submit(increment, {}, x);
        expect_useless();
    });
    expect_useless();
    const auto follow = [&] { context().submit(increment, {.after = {recorded.get()}}, x); };
    EXPECT_THAT(follow, fails_with(EINVAL));
    EXPECT_THAT([&] { return Graph(context(), follow); }, fails_with(EINVAL));
    EXPECT_THAT([&] { graph.replay({}, {recorded.get()}); }, fails_with(EINVAL));
    graph.replay();
    EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Recording, HasALimit) {
    const auto idle = cpu_kernel("idle", [](Item) {});
    check(het_record_begin(context().get()));
    for (unsigned job = 0; job < HET_MAX_RECORDED; ++job) {
        context().submit(idle, {});
    }
    EXPECT_THAT(
        [&] { context().submit(idle, {}); },
        testing::ThrowsMessage<Error>(testing::HasSubstr(std::to_string(HET_MAX_RECORDED))));
    EXPECT_EQ(het_record_end(context().get(), nullptr), 0);
}

TEST_F(Recording, ABadSwapQueuesNothing) {
    Context other = make_context();
    const Buffer<int> x(context(), 2, 3);
    const Buffer<int> alike(context(), 2, 3);
    const Buffer<int> turned(context(), 3, 2);
    const Buffer<int> larger(context(), 2, 4);
    const Buffer<float> reals(context(), 2, 3);
    const Buffer<int> foreign(other, 2, 3);
    const Graph graph = increments(x, {"model0"});
    for (het_buffer *const with : std::initializer_list<het_buffer *>{
             turned.get(), larger.get(), reals.get(), foreign.get(), nullptr}) {
        EXPECT_TRUE(refused(replay(graph, {{x.get(), with}})));
    }
    EXPECT_TRUE(refused(replay(graph, {{nullptr, alike.get()}})));
    EXPECT_TRUE(refused(replay(graph, {{alike.get(), x.get()}})));
    const het_replay without_list{sizeof without_list, 1};
    EXPECT_TRUE(refused(het_graph_replay(graph.get(), &without_list, nullptr)));
    EXPECT_TRUE(refused(het_graph_replay(nullptr, nullptr, nullptr)));
    context().wait();
    EXPECT_EQ(first->issued, 0U);
    EXPECT_EQ(replay(graph, {{x.get(), alike.get()}}), 0);
    EXPECT_THAT(alike.read(), Each(1));
    EXPECT_THAT(x.read(), Each(0));
}

TEST_F(Recording, ASwapThatMakesTwoBuffersOneKeepsTheOrderOrIsRefused) {
    const Buffer<int> x(context(), 1);
    const Buffer<int> y(context(), 1);
    const Graph graph(context(), [&] {
        for (int round = 0; round < 10; ++round) {
            context().submit(increment, on("model0"), x);
            context().submit(increment, on("model1"), y);
        }
    });
    const int result = replay(graph, {{y.get(), x.get()}});
    EXPECT_THAT(result, testing::AnyOf(0, -EINVAL));
    EXPECT_EQ(x.read()[0], result == 0 ? 20 : 0);
    EXPECT_EQ(y.read()[0], 0);
}

} // namespace
} // namespace het::test
