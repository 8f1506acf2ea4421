// SPDX-License-Identifier: MIT
// The child of a fork() can't use its parent's context, and can make its own.
#include "unit/graphs/rig.hpp"

#include <sys/wait.h>

namespace het::test {
namespace {

class Fork : public GraphTest {
protected:
    /// Expectations that fail in the child are printed there, and fail the test here.
    static void in_child(const std::function<void()> &body) {
        std::fflush(nullptr);
        const pid_t child = fork();
        if (child == 0) {
            alarm(alarm_s);
            EXPECT_NO_THROW(body());
            std::fflush(nullptr);
            _exit(HasFailure() ? 1 : 0);
        }
        int status = -1;
        ASSERT_EQ(waitpid(child, &status, 0), child);
        EXPECT_EQ(status, 0);
    }
};

TEST_F(Fork, TheParentsHandlesGiveAClearErrorAndTheParentGoesOn) {
    std::vector<int> values(1);
    std::optional<Buffer<int>> x(std::in_place, context(), values);
    std::optional<Graph> graph(std::in_place, context(),
                               [&] { context().submit(increment, on("model0"), *x); });
    graph->replay().wait();
    const Job on_cpu = on("cpu0");
    Gate gate(context(), *x);
    Event pending = context().submit(increment, on_cpu, *x);

    in_child([&] {
        EXPECT_THAT([&] { context().submit(increment, on_cpu, *x); },
                    fails_with(EOWNERDEAD, "fork"));
        het_context *const inherited = context().get();
        auto device = detail::sized<het_device_info>();
        auto plan = detail::sized<het_graph_info>();
        const het_buffer_desc desc{sizeof desc, HET_I32, 1, 1};
        het_buffer *made = nullptr;
        const std::vector results{het_context_wait(inherited),
                                  het_context_wait_for(inherited, 0),
                                  het_device_list(inherited, nullptr, 0),
                                  het_device_get_info(on_cpu.device.get(), &device),
                                  het_device_open(on_cpu.device.get()),
                                  het_record_begin(inherited),
                                  het_buffer_create(inherited, &desc, &made),
                                  het_buffer_acquire(x->get(), nullptr, HET_READ),
                                  het_buffer_acquire_async(x->get(), nullptr, HET_READ, nullptr),
                                  het_event_wait(pending.get()),
                                  het_event_wait_for(pending.get(), 0),
                                  het_event_status(pending.get()),
                                  het_event_cancel(pending.get()),
                                  het_event_fd(pending.get()),
                                  het_event_shares(pending.get(), nullptr, 0),
                                  het_graph_replay(graph->get(), nullptr, nullptr),
                                  het_graph_get_info(graph->get(), &plan)};
        EXPECT_THAT(results, testing::Each(-EOWNERDEAD));
        // Each of these would wait for the gate, whose thread the child doesn't have.
        pending = {};
        graph.reset();
        x.reset();
        close();
    });

    gate.open();
    graph->replay();
    EXPECT_EQ(x->read()[0], 3);
}

TEST_F(Fork, TheChildMayMakeAContextOfItsOwn) {
#ifdef __SANITIZE_THREAD__
    GTEST_SKIP() << "TSan allows no threads in the child of a process that has some";
#endif
    const Buffer<int> x(context(), 100);
    for (int job = 0; job < 100; ++job) {
        context().submit(increment, 100, x.each());
    }
    context().wait();
    in_child([&] {
        Context own = make_context();
        const Buffer<int> y(own, 100);
        for (int job = 0; job < 100; ++job) {
            own.submit(increment, 100, y.each());
        }
        EXPECT_TRUE(own.wait_for(ages));
        EXPECT_THAT(y.read(), testing::Each(100));
        EXPECT_THAT([&] { own.submit(increment, {}, x); }, testing::Throws<Error>());
    });
    EXPECT_THAT(x.read(), testing::Each(100));
}

} // namespace
} // namespace het::test
