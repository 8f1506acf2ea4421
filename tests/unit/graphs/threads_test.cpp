// SPDX-License-Identifier: MIT
// Threads that submit at once, and jobs that submit, wait or block.
#include "unit/graphs/rig.hpp"

#include <future>

namespace het::test {
namespace {

using testing::Each;

class Threads : public GraphTest {
protected:
    Threads() { start_measured(); }

    static void on_threads(int count, const std::function<void(int)> &body) {
        std::latch ready(count);
        std::vector<std::jthread> threads;
        threads.reserve(count);
        for (int index = 0; index < count; ++index) {
            threads.emplace_back([&, index] {
                ready.arrive_and_wait();
                body(index);
            });
        }
    }
};

TEST_F(Threads, LoseNoUpdateOfOneBuffer) {
    const Buffer<int> shared(context(), 1);
    on_threads(8, [&](int thread) {
        for (int job = 0; job < 500; ++job) {
            const Job where = job % 50 == 0 ? on(everywhere.at(thread % 3)) : Job{};
            const Event event = context().submit(increment, where, shared);
            if (job % 100 == thread) {
                event.wait();
            }
        }
    });
    EXPECT_EQ(shared.read()[0], 4000);
}

TEST_F(Threads, EachKeepsTheOrderOfItsOwnJobs) {
    const Buffer<int> counts(context(), 8);
    const auto next = cpu_kernel("next", [](Item, int expected, InOut<int> count) {
        count[0] = count[0] == expected ? expected + 1 : -1;
    });
    on_threads(8, [&](int thread) {
        for (int job = 0; job < 500; ++job) {
            context().submit(next, {}, job, counts.tile(0, thread, 1, 1));
        }
        context().wait();
    });
    EXPECT_THAT(counts.read(), Each(500));
}

TEST_F(Threads, ReplayOneGraphAtOnce) {
    first->fuses = true;
    const Buffer<int> shared(context(), 1);
    const Graph graph(context(), [&] {
        for (const char *where : {"model0", "model0", "model0", "cpu0"}) {
            context().submit(increment, on(where), shared);
        }
    });
    on_threads(4, [&](int) {
        const Buffer<int> own(context(), 1);
        for (int round = 0; round < 10; ++round) {
            graph.replay();
            graph.replay({{shared, own}});
        }
        EXPECT_EQ(own.read()[0], 40);
    });
    EXPECT_EQ(shared.read()[0], 160);
}

/// The parameter is the number of CPU threads.
class Nesting : public GraphTestWith<unsigned> {
protected:
    using Body = std::function<void()>;

    Nesting() {
        rig.cpu_threads = GetParam();
        start_measured();
    }

    /// All such jobs have one kernel, as those of a real recursion would.
    Event run(Body body) {
        return context().submit(caller_, on("cpu0"), Call{new Body(std::move(body))});
    }

private:
    struct Call {
        Body *owned;
    };
    Kernel<Call> caller_ =
        cpu_kernel("caller", [](Item, Call call) { (*std::unique_ptr<Body>(call.owned))(); });
};

TEST_P(Nesting, HundredsOfParentsWaitForAChildEach) {
    constexpr int parents = 300;
    const Buffer<int> counts(context(), parents);
    std::atomic<int> finished = 0;
    for (int parent = 0; parent < parents; ++parent) {
        run([&, parent] {
            context()
                .submit(increment, on(everywhere.at(parent % 3)), counts.tile(0, parent, 1, 1))
                .wait();
            ++finished;
        });
    }
    context().wait();
    EXPECT_EQ(finished, parents);
    EXPECT_THAT(counts.read(), Each(1));
}

TEST_P(Nesting, HundredsOfParentsWaitForAJobThatIsSubmittedAfterThem) {
    std::promise<het_event *> promise;
    const auto last = promise.get_future().share();
    std::atomic<int> finished = 0;
    for (int parent = 0; parent < 200; ++parent) {
        run([&finished, last] { finished += het_event_wait(last.get()) == 0 ? 1 : 0; });
    }
    const Event event = run([] {});
    promise.set_value(event.get());
    EXPECT_TRUE(context().wait_for(ages));
    EXPECT_EQ(finished, 200);
}

TEST_P(Nesting, GoesDeep) {
    int unwound = 0;
    const std::function<void(int)> descend = [&](int depth) {
        if (depth > 0) {
            run([&, depth] { descend(depth - 1); }).wait();
        }
        EXPECT_EQ(unwound++, depth);
    };
    descend(200);
    EXPECT_EQ(unwound, 201);
}

TEST_P(Nesting, ForksAndJoins) {
    const std::function<int(int)> fibonacci = [&](int n) {
        if (n < 2) {
            return n;
        }
        int one = 0;
        int other = 0;
        const Event early = run([&] { one = fibonacci(n - 1); });
        const Event late = run([&] { other = fibonacci(n - 2); });
        early.wait();
        late.wait();
        return one + other;
    };
    EXPECT_EQ(fibonacci(12), 144);
}

TEST_P(Nesting, AJobWaitsForAJobThatWaits) {
    const Buffer<int> x(context(), 1);
    first->stalled = true;
    std::vector<Event> events;
    events.push_back(context().submit(increment, on("model0"), x));
    std::atomic<int> started = 0;
    std::vector<int> order;
    for (int index = 0; index < 5; ++index) {
        events.push_back(run([&, index, earlier = events.back().get()] {
            ++started;
            check(het_event_wait(earlier));
            order.push_back(index);
        }));
        yield_until([&] { return started > index; });
    }
    first->stalled = false;
    events.back().wait();
    EXPECT_EQ(order, (std::vector{0, 1, 2, 3, 4}));
}

TEST_P(Nesting, AJobReadsBuffersAndReplaysGraphs) {
    const Buffer<int> x(context(), 1);
    const Graph graph(context(), [&] {
        for (const char *where : everywhere) {
            context().submit(increment, on(where), x);
        }
    });
    int seen = 0;
    run([&] {
        graph.replay().wait();
        graph.replay();
        seen = x.read()[0];
    }).wait();
    EXPECT_EQ(seen, 6);
}

TEST_P(Nesting, WaitingForOnesOwnSuccessorIsRefused) {
    const Buffer<int> x(context(), 1);
    const Buffer<int> y(context(), 1);
    std::vector<int> results;
    const auto parent = cpu_kernel("parent", [&](Item, InOut<int> own) {
        const Event direct = context().submit(copy, on("model0"), x, y);
        const Event indirect = context().submit(increment, on("cpu0"), y);
        const Event ordered =
            context().submit(cpu_kernel("idle", [](Item) {}), {.after = {indirect.get()}});
        results = {result_of(direct), result_of(indirect), result_of(ordered),
                   -het_buffer_acquire(y.get(), nullptr, HET_READ)};
        own[0] = 7;
    });
    context().submit(parent, on("cpu0"), x).wait();
    EXPECT_EQ(results, std::vector(4, EDEADLK));
    EXPECT_EQ(y.read()[0], 8);
}

TEST_P(Nesting, SoIsWaitingForOneself) {
    std::promise<het_event *> own;
    int result = 0;
    const Event event = run([&] { result = het_event_wait(own.get_future().get()); });
    own.set_value(event.get());
    event.wait();
    EXPECT_EQ(result, -EDEADLK);
}

INSTANTIATE_TEST_SUITE_P(CpuThreads, Nesting, testing::Values(1, 3),
                         testing::PrintToStringParamName());

/// A kernel that has always been tiny, and then blocks once. The parameter says whether its jobs
/// become ready all at once.
class SuddenBlock : public GraphTestWith<bool> {
protected:
    SuddenBlock() {
        for (int job = 0; job < 2000; ++job) {
            submit(false, job % cells);
        }
        context().wait();
        if (GetParam()) {
            gate.emplace(context(), trigger_);
        }
    }
    ~SuddenBlock() override {
        gate.reset();
        released_.count_down();
        context().wait();
    }

    Event submit(bool blocks, std::size_t cell) {
        return context().submit(moody_, {}, blocks, trigger_, counts_.tile(0, cell, 1, 1));
    }

    static constexpr std::size_t cells = 101;
    std::optional<Gate> gate;

private:
    std::latch released_{1};
    Buffer<int> trigger_{context(), 1}, counts_{context(), cells};
    Kernel<bool, In<int>, InOut<int>> moody_ =
        cpu_kernel("moody", [this](Item, bool blocks, In<int>, InOut<int> count) {
            if (blocks) {
                released_.wait();
            }
            ++count[0];
        });
};

TEST_P(SuddenBlock, HoldsUpNoIndependentJob) {
    std::array<Event, cells> events;
    for (std::size_t cell = 0; cell < cells; ++cell) {
        events[cell] = submit(cell == cells / 2, cell);
    }
    gate.reset();
    for (std::size_t cell = 0; cell < cells; ++cell) {
        ASSERT_TRUE(cell == cells / 2 || events[cell].wait_for(ages)) << cell;
    }
    EXPECT_FALSE(events[cells / 2].done());
}

TEST_P(SuddenBlock, HoldsUpNeitherTheChainBeforeItNorWhatHangsOnThat) {
    Event before;
    for (int job = 0; job < 50; ++job) {
        before = submit(false, 0);
    }
    const Event blocked = submit(true, 0);
    const Event behind = submit(false, 0);
    const Buffer<int> x(context(), 1);
    const Event beside = context().submit(increment, {.after = {before.get()}}, x);
    gate.reset();
    ASSERT_TRUE(before.wait_for(ages));
    ASSERT_TRUE(beside.wait_for(ages));
    EXPECT_FALSE(blocked.done());
    EXPECT_FALSE(behind.done());
}

INSTANTIATE_TEST_SUITE_P(Gated, SuddenBlock, testing::Bool(), testing::PrintToStringParamName());

} // namespace
} // namespace het::test
