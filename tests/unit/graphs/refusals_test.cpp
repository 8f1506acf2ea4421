// SPDX-License-Identifier: MIT
// Launches that a device turns down, or has no memory to finish.
#include "unit/graphs/rig.hpp"

#include <random>

namespace het::test {
namespace {

using testing::Each;

/// The parameter says whether a refusal comes only from the launch's fence.
class Refusal : public SmallDeviceTest {
protected:
    Refusal() {
        first->refuses_asynchronously = GetParam();
        first->fuses = first->tells_free_memory = true;
        first->seconds_per_item = 1e-12;
        first->link_bytes_per_s = 1e13;
        second->seconds_per_item = 1;
        start_measured();
        context().device("model0").open();
    }

    /// It is far quicker on the first model than anywhere else, and the context knows that.
    Kernel<InOut<int>> slow_increment() {
        auto slow = cpu_kernel("slow", [](Item i, InOut<int> x) {
            if (i == 0 && slow_once.exchange(false)) {
                std::this_thread::sleep_for(std::chrono::milliseconds(20));
            }
            ++x[i];
        });
        const Buffer<int> x(context(), count);
        for (const char *where : {"cpu0", "cpu0", "model1", "model1", "model0", "model0"}) {
            slow_once = where[0] == 'c';
            context().submit(slow, on(where, count), x).wait();
        }
        return slow;
    }

    static inline std::atomic<bool> slow_once{false};
};

TEST_P(Refusal, LeavesWhatAJobWouldOnlyHaveWrittenAsItWas) {
    const Buffer<int> from = filled(100);
    for (const char *holder : {"cpu0", "model0", "model1"}) {
        for (const bool in_slices : {false, true}) {
            const Buffer<int> to = filled(1);
            context().submit(increment, on(holder, count), to).wait();
            first->has_no_room_to_launch = true;
            first->taken_by_others = in_slices ? first->memory_bytes - (size / 2) : 0;
            EXPECT_EQ(
                result_of(context().submit(copy, on("model0", count), from.each(), to.each())),
                ENOMEM);
            first->has_no_room_to_launch = false;
            first->taken_by_others = 0;
            EXPECT_THAT(to.read(), Each(2)) << holder << in_slices;
        }
    }
}

TEST_P(Refusal, LeavesAnOutputThatFindsNoRoomAsItWas) {
    for (const char *holder : {"cpu0", "model1"}) {
        const Buffer<int> to = filled(1);
        context().submit(increment, on(holder, count), to).wait();
        first->taken_by_others = first->memory_bytes;
        EXPECT_EQ(result_of(context().submit(copy, on("model0", count), filled(100), to)), ENOMEM);
        EXPECT_THAT(to.read(), Each(2)) << holder;
    }
}

TEST_P(Refusal, LeavesAnOutputThatIsEvictedMeanwhileAsItWas) {
    const Buffer<int> from = filled(100);
    const Buffer<int> to = filled(1);
    const Buffer<int> large(context(), 8 * count);
    first->has_no_room_to_launch = first->stalled = true;
    const Event refused = context().submit(copy, on("model0", count), from, to);
    const Event evicting = context().submit(increment, on("model0", 1), large);
    first->stalled = false;
    EXPECT_EQ(result_of(refused), ENOMEM);
    EXPECT_EQ(result_of(evicting), ENOMEM);
    EXPECT_THAT(to.read(), Each(1));
}

TEST_P(Refusal, OfABuiltInAtANewSizeLeavesResidentDataAsItWas) {
    Buffer<float> x(context(), 64);
    const Buffer<float> y(context(), 64);
    std::ranges::fill(x.write(), 1);
    const Job there{.device = context().device("model0")};
    for (int job = 0; job < 3; ++job) {
        axpy(context(), 1, x, y, there).wait();
    }
    first->has_no_room_to_launch = true;
    EXPECT_EQ(result_of(axpy(context(), 1, x.tile(0, 0, 1, 32), y.tile(0, 0, 1, 32), there)),
              ENOMEM);
    EXPECT_THAT(y.read(), Each(3));
}

TEST_P(Refusal, AJobThatStopsHalfwayRunsAgainFromTheHostsValues) {
    const auto slow = slow_increment();
    first->most_items_to_finish = 0;
    const Buffer<int> x = filled(5);
    context().submit(slow, count, x);
    EXPECT_THAT(x.read(), Each(6));
    EXPECT_NE(first->refused, 0);
}

TEST_P(Refusal, ALibrarysVagueErrorOnAFullDeviceCountsAsLackOfMemory) {
    const auto slow = slow_increment();
    first->most_items_to_finish = 0;
    first->second_step_errno = EIO;
    EXPECT_EQ(result_of(context().submit(slow, on("model0", count), filled(5))), EIO);
    const Buffer<int> x = filled(5);
    yield_until([&] { return first->held == 0; });
    first->taken_by_others = first->memory_bytes - size;
    const std::uint64_t refused = first->refused;
    context().submit(slow, count, x);
    EXPECT_THAT(x.read(), Each(6));
    EXPECT_GT(first->refused, refused);
}

TEST_P(Refusal, ALibraryThatDidNotStartOnAFullDeviceIsTriedAgain) {
    const Buffer<int> x = filled(5);
    first->taken_by_others = first->memory_bytes;
    first->fails_to_compile = true;
    EXPECT_EQ(result_of(context().submit(increment, on("model0", count), x)), ENOMEM);
    first->taken_by_others = 0;
    first->fails_to_compile = false;
    context().submit(increment, on("model0", count), x);
    EXPECT_THAT(x.read(), Each(6));
}

TEST_P(Refusal, AJobThatStopsHalfwayFailsIfOnlyTheDeviceHadItsValues) {
    const auto twice = cpu_kernel("twice", [](Item i, In<int> x, Out<int> y) { y[i] = 2 * x[i]; });
    const Buffer<int> x = filled(5);
    context().submit(increment, on("model0", count), x).wait();
    first->most_items_to_finish = 0;
    EXPECT_THAT(
        [&] { context().submit(twice, on("model0", count), x, x).wait(); },
        testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("no device can run"))));
    EXPECT_THAT([&] { (void)x.read(); }, fails_with(ENOMEM, "second step"));
}

TEST_P(Refusal, AJobThatCouldStopHalfwayAvoidsANearlyFullDevice) {
    const auto slow = slow_increment();
    const Buffer<int> x(context(), count);
    context().submit(increment, on("model0", count), x).wait();
    first->most_items_to_finish = 0;
    first->taken_by_others = first->memory_bytes - first->held;
    const Event event = context().submit(slow, {.range = count, .group = 32}, x);
    EXPECT_THAT(x.read(), Each(2));
    EXPECT_STRNE(event.shares().back().device, "model0");
}

TEST_P(Refusal, AReplayGoesOnWhenOthersTakeTheDeviceOfItsFusedJobs) {
    const auto slow = slow_increment();
    const Buffer<int> x = filled(0);
    const Graph step(context(), [&] {
        for (int job = 0; job < 4; ++job) {
            context().submit(slow, count, x);
        }
    });
    for (int replay = 0; replay < 17; ++replay) {
        step.replay().wait();
    }
    ASSERT_NE(first->fused, 0);
    const Buffer<int> y = filled(10);
    first->taken_by_others = first->memory_bytes;
    for (int replay = 1; replay <= 3; ++replay) {
        step.replay({{x, y}});
        step.replay();
        step.replay({{x, y}});
        EXPECT_THAT(y.read(), Each(10 + (8 * replay)));
    }
    EXPECT_THAT(x.read(), Each(80));
}

TEST_P(Refusal, AReplayThatNamesAFullDeviceFailsAndChangesNothing) {
    const Buffer<int> x = filled(0);
    const Graph step(context(), [&] {
        for (int job = 0; job < 4; ++job) {
            context().submit(increment, on("model0", count), x);
        }
    });
    for (int replay = 0; replay < 17; ++replay) {
        step.replay().wait();
    }
    ASSERT_NE(first->fused, 0);
    const Buffer<int> y = filled(10);
    first->taken_by_others = first->memory_bytes;
    EXPECT_EQ(result_of(step.replay({{x, y}})), ENOMEM);
    EXPECT_THAT(y.read(), Each(10));
    first->taken_by_others = 0;
    step.replay({{x, y}});
    EXPECT_THAT(y.read(), Each(14));
}

TEST_P(Refusal, RandomJobsAreRightAmongRefusedOnes) {
    const auto set = cpu_kernel("refused_set", [](Item i, Out<int> x) { x[i] = -1; });
    const auto negate = cpu_kernel("refused_negate", [](Item i, InOut<int> x) { x[i] = -x[i]; });
    std::mt19937 random(GetParam() ? 1 : 2);
    std::vector<std::vector<int>> wanted(12, std::vector<int>(count));
    std::vector<Buffer<int>> buffers;
    std::ranges::generate_n(std::back_inserter(buffers), 12,
                            [&] { return Buffer<int>(context(), count); });
    for (int step = 0; step < 60; ++step) {
        const std::size_t target = random() % buffers.size();
        const std::size_t length = 1 + (random() % count);
        const auto view =
            buffers[target].tile(0, random() % (count - length + 1), 1, length).each();
        const Event refused = random() % 2 == 0
                                  ? context().submit(set, on("model0", length), view)
                                  : context().submit(negate, on("model0", length), view);
        for (int job = 0; job < 4; ++job) {
            const std::size_t other =
                (target + 1 + (random() % (buffers.size() - 1))) % buffers.size();
            const std::size_t part = 1 + (random() % count);
            context().submit(increment,
                             on(random() % 2 == 0 ? "model0" : everywhere.at(random() % 3), part),
                             buffers[other].tile(0, 0, 1, part).each());
            std::ranges::for_each_n(wanted[other].begin(), static_cast<int>(part),
                                    [](int &value) { ++value; });
        }
        ASSERT_EQ(result_of(refused), ENOMEM) << "step " << step;
    }
    for (std::size_t index = 0; index < buffers.size(); ++index) {
        EXPECT_TRUE(std::ranges::equal(buffers[index].read(), wanted[index])) << index;
    }
}

/// Such a model may also refuse a launch that is like one that it has accepted.
using AsynchronousRefusal = Refusal;

TEST_P(AsynchronousRefusal, OfAFamiliarLaunchSendsItAndItsSuccessorsElsewhere) {
    const auto slow = slow_increment();
    const Buffer<int> x = filled(0);
    context().submit(slow, on("model0", count), x).wait();
    ASSERT_STREQ(context().submit(slow, count, x).shares().back().device, "model0");
    first->has_no_room_to_launch = true;
    for (int job = 0; job < 20; ++job) {
        context().submit(slow, count, x);
    }
    EXPECT_THAT(x.read(), Each(22));
    EXPECT_NE(first->refused, 0);
}

TEST_P(AsynchronousRefusal, OfAFamiliarLaunchThatNamesTheDeviceChangesNothing) {
    const Buffer<int> from = filled(100);
    for (const char *holder : everywhere) {
        const Buffer<int> to = filled(0);
        context().submit(copy, on("model0", count), from, to).wait();
        context().submit(increment, on("model0", count), to).wait();
        context().submit(increment, on(holder, count), to).wait();
        first->has_no_room_to_launch = true;
        EXPECT_EQ(result_of(context().submit(copy, on("model0", count), from, to)), ENOMEM);
        EXPECT_EQ(result_of(context().submit(increment, on("model0", count), to)), ENOMEM);
        first->has_no_room_to_launch = false;
        EXPECT_THAT(to.read(), Each(102)) << holder;
    }
}

INSTANTIATE_TEST_SUITE_P(Asynchronous, Refusal, testing::Bool());
INSTANTIATE_TEST_SUITE_P(Model, AsynchronousRefusal, testing::Values(true));

} // namespace
} // namespace het::test
