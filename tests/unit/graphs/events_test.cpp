// SPDX-License-Identifier: MIT
// Cancelling, waiting for a time, and polling.
#include "unit/graphs/rig.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

namespace het::test {
namespace {

using namespace std::chrono_literals;

class Descriptor {
public:
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(const Descriptor &) = delete;
    Descriptor &operator=(const Descriptor &) = delete;
    ~Descriptor() { close(fd_); }

    [[nodiscard]] int get() const { return fd_; }
    [[nodiscard]] bool readable(std::chrono::milliseconds patience = {}) const {
        pollfd request{fd_, POLLIN, 0};
        return poll(&request, 1, static_cast<int>(patience.count())) == 1 &&
               request.revents == POLLIN;
    }

private:
    int fd_;
};

using Events = GraphTest;

TEST_F(Events, ACancelledJobNeverRunsAndTakesOnlyItsDependants) {
    const auto never = cpu_kernel("never", [](Item, In<int>, Out<int>) { ADD_FAILURE(); });
    for (const char *where : everywhere) {
        SCOPED_TRACE(where);
        const Buffer<int> input(context(), 1);
        const Buffer<int> lost(context(), 1);
        const Buffer<int> kept(context(), 1);
        Gate gate(context(), input);
        const Event victim = context().submit(never, on(where), input, lost);
        const Event dependant = context().submit(increment, on(where), lost);
        context().submit(increment, on(where), input);
        context().submit(copy, on(where), input, kept);
        EXPECT_TRUE(victim.cancel());
        gate.open();
        EXPECT_EQ(result_of(victim), ECANCELED);
        EXPECT_EQ(result_of(dependant), ECANCELED);
        EXPECT_THAT([&] { lost.read(); }, fails_with(ECANCELED));
        EXPECT_EQ(kept.read()[0], 1);
    }
}

TEST_F(Events, ACancelledJobLetsNoLaterOneOvertakeAnEarlier) {
    const Buffer<int> zero(context(), 1);
    const Buffer<int> x(context(), 1);
    Gate gate(context(), x);
    const Event victim = context().submit(increment, on("cpu0"), x);
    const Event overwrite = context().submit(copy, on("cpu0"), zero, x);
    EXPECT_TRUE(victim.cancel());
    EXPECT_FALSE(overwrite.wait_for(5ms));
    gate.open();
    EXPECT_EQ(result_of(overwrite), 0);
}

TEST_F(Events, ItIsTooLateToCancelAJobThatRunsOrIsDone) {
    const Buffer<int> x(context(), 1);
    Gate gate(context(), x);
    EXPECT_EQ(het_event_cancel(gate.event().get()), -EBUSY);
    gate.open();
    EXPECT_EQ(result_of(gate.event()), 0);
    EXPECT_FALSE(gate.event().cancel());

    first->stalled = true;
    const Event issued = context().submit(increment, on("model0"), x);
    yield_until([&] { return first->issued > 0; });
    EXPECT_FALSE(issued.cancel());
    first->stalled = false;
    EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Events, ACancelledJobGetsNoMoreSlices) {
    constexpr std::size_t items = 1U << 16U;
    first->memory_bytes = items * sizeof(int) / 32;
    const Buffer<int> x(context(), items);
    std::atomic<std::size_t> done = 0;
    const auto count = cpu_kernel("count", [&](Item, InOut<int>) { ++done; });
    first->stalled = true;
    const Event event = context().submit(count, on("model0", items), x.each());
    yield_until([&] { return first->issued > 0; });
    EXPECT_TRUE(event.cancel());
    first->stalled = false;
    EXPECT_EQ(result_of(event), ECANCELED);
    EXPECT_LT(done, items);
}

TEST_F(Events, CancellingAReplayCancelsItsJobsAndNoOthers) {
    Buffer<int> x(context(), 1);
    const Buffer<int> other(context(), 1);
    const Graph graph(context(), [&] {
        for (const char *where : everywhere) {
            context().submit(increment, on(where), x);
        }
    });
    Gate gate(context(), x);
    const Event victim = graph.replay();
    const Event spared = graph.replay({{x, other}}, {gate.event().get()});
    EXPECT_TRUE(victim.cancel());
    gate.open();
    EXPECT_EQ(result_of(victim), ECANCELED);
    EXPECT_EQ(result_of(spared), 0);
    EXPECT_FALSE(spared.cancel());
    EXPECT_EQ(other.read()[0], 3);
    EXPECT_THAT([&] { x.read(); }, fails_with(ECANCELED));
    x.write()[0] = 10;
    graph.replay();
    EXPECT_EQ(x.read()[0], 13);
}

TEST_F(Events, ATimedWaitEndsWithTheTimeOrTheJob) {
    for (const char *where : everywhere) {
        SCOPED_TRACE(where);
        const Buffer<int> x(context(), 1);
        Gate gate(context(), x);
        const Event event = context().submit(increment, on(where), x);
        for (const auto time : {0ms, 2ms}) {
            EXPECT_FALSE(event.wait_for(time));
            EXPECT_FALSE(context().wait_for(time));
        }
        gate.open();
        EXPECT_TRUE(event.wait_for(std::chrono::duration<double>::max()));
        EXPECT_TRUE(event.wait_for(0s));
        EXPECT_TRUE(context().wait_for(ages));
    }
}

TEST_F(Events, ATimedWaitGivesTheFailureAndRunsNoJobs) {
    rig.cpu_threads = 1;
    const auto waiter = std::this_thread::get_id();
    const auto job = cpu_kernel("job", [waiter](Item, bool fails) {
        EXPECT_NE(std::this_thread::get_id(), waiter);
        if (fails) {
            throw Error(ERANGE, "too far");
        }
    });
    for (int round = 0; round < 100; ++round) {
        ASSERT_TRUE(context().submit(job, on("cpu0"), false).wait_for(ages));
    }
    const Event event = context().submit(job, on("cpu0"), true);
    EXPECT_THAT([&] { return event.wait_for(ages); }, fails_with(ERANGE, "too far"));
    EXPECT_THAT([&] { return context().wait_for(ages); }, fails_with(ERANGE, "too far"));
    EXPECT_TRUE(context().wait_for(0s));
}

TEST_F(Events, ADescriptorBecomesReadableThoughNoThreadWaits) {
    for (const char *where : everywhere) {
        SCOPED_TRACE(where);
        const Buffer<int> x(context(), 1);
        const Graph graph(context(), [&] { context().submit(increment, on(where), x); });
        Gate gate(context(), x);
        const Descriptor job(context().submit(increment, on(where), x).fd());
        const Descriptor replay(graph.replay().fd());
        const Event fetched = x.fetch();
        const Descriptor home(fetched.fd());
        EXPECT_FALSE(job.readable() || replay.readable() || home.readable());
        gate.open();
        ASSERT_TRUE(job.readable(ages) && replay.readable(ages) && home.readable(ages));
        ASSERT_TRUE(fetched.done()); // TSan takes no order from poll()
        EXPECT_EQ(*static_cast<int *>(het_buffer_data(x.get())), 2);
    }
}

TEST_F(Events, EachDescriptorIsAnEventfdOfItsOwn) {
    const Buffer<int> x(context(), 1);
    Gate gate(context(), x);
    const Event event = context().submit(increment, {}, x);
    const Descriptor one(event.fd());
    const Descriptor other(event.fd());
    EXPECT_NE(fcntl(one.get(), F_GETFL) & O_NONBLOCK, 0);
    EXPECT_NE(fcntl(one.get(), F_GETFD) & FD_CLOEXEC, 0);
    EXPECT_TRUE(event.cancel());
    gate.open();
    ASSERT_TRUE(one.readable(ages));
    EXPECT_EQ(het_event_status(event.get()), -ECANCELED);
    eventfd_t value = 0;
    EXPECT_EQ(eventfd_read(one.get(), &value), 0);
    EXPECT_TRUE(other.readable(ages));
    EXPECT_TRUE(Descriptor(event.fd()).readable());
}

TEST_F(Events, ADescriptorMayBeClosedEarlyAndItsNumberReused) {
    const Buffer<int> x(context(), 1);
    Gate gate(context(), x);
    const Descriptor reused(gate.event().fd());
    const Descriptor unrelated(eventfd(0, EFD_CLOEXEC));
    ASSERT_EQ(dup2(unrelated.get(), reused.get()), reused.get());
    gate.open();
    context().wait();
    EXPECT_FALSE(unrelated.readable());
}

} // namespace
} // namespace het::test
