// SPDX-License-Identifier: MIT
// Commands as a guest's kernel might send them, well-meaning or not.
#include "fake_driver.hpp"

#include <numeric>

namespace het::devd {
namespace {

using testing::Each;
using testing::ElementsAre;

class Commands : public testing::Test {
protected:
    template <class... Parts> unsigned run(het_op op, const Parts &...parts) {
        return driver.run({}, op, parts...);
    }
    unsigned alloc(std::uint64_t memory, std::uint64_t rows, std::uint64_t cols) {
        return driver.alloc({}, memory, rows, cols);
    }
    /// A copy that stands still until its fault is answered.
    std::uint64_t stall(FakeDriver::Where where) {
        where.flags = HET_COMMAND_FAULTS;
        const auto id = driver.post(where, HET_OP_UPLOAD, het_cmd_copy{1, {0, 0, 1, 1}, 0, 4, 4});
        EXPECT_TRUE(driver.next_fault(id));
        return id;
    }
    void release(std::uint64_t id) {
        driver.notify({}, HET_OP_MAP, id, het_cmd_map{FakeDriver::address(&one), sizeof one});
    }

    /// Lends at most `most` bytes of the windows at a time, until the command ends.
    unsigned lend(std::uint64_t id, const std::vector<float *> &windows, std::uint64_t most) {
        while (const auto fault = driver.next_fault(id)) {
            asked.emplace_back(fault->window, fault->access);
            driver.notify(
                {}, HET_OP_MAP, id,
                het_cmd_map{FakeDriver::address(windows.at(fault->window)) + fault->offset,
                            std::min<std::uint64_t>(fault->size, most)});
        }
        return driver.wait(id);
    }

    float one = 1;
    std::vector<std::pair<unsigned, unsigned>> asked;
    Processor processor{
        {.device = {.threads = 1}, .memory_bytes = 1U << 20U, .context_bytes = 900'000}};
    FakeDriver driver{processor};
    het_cmd_launch softmax = launch_of("softmax", 2);
    het_cmd_arg whole = view_of(1, 4, 4);
};

TEST_F(Commands, ALaunchDoesOnlyItsPart) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    std::ranges::copy(std::array{1, 0, 0}, softmax.begin);
    std::ranges::copy(std::array{3, 1, 1}, softmax.end);
    ASSERT_EQ(run(HET_OP_LAUNCH, softmax, whole, whole), 0);
    std::array<float, 16> result{};
    ASSERT_EQ(driver.move({}, HET_OP_DOWNLOAD, 1, result, 4), 0);
    for (std::size_t i = 0; i < result.size(); ++i) {
        EXPECT_FLOAT_EQ(result.at(i), i >= 4 && i < 12 ? 0.25F : 0) << i;
    }
}

TEST_F(Commands, AViewMayLeaveItsMemoryButWhatASliceTouchesMayNot) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    whole.view = {static_cast<std::uint64_t>(-100), 0, 1000, 4};
    const auto rows = [&](std::uint64_t begin, std::uint64_t end) {
        softmax.begin[0] = begin;
        softmax.end[0] = end;
        return run(HET_OP_LAUNCH, softmax, whole, whole);
    };
    EXPECT_EQ(rows(99, 101), ERANGE);
    EXPECT_EQ(rows(103, 105), ERANGE);
    EXPECT_EQ(rows(0, 0), ERANGE);
    EXPECT_THAT(driver.contents({}, 1, 4), Each(0));
    EXPECT_EQ(rows(100, 104), 0) << driver.text;
    EXPECT_THAT(driver.contents({}, 1, 4), Each(testing::FloatEq(0.25F)));
    whole.view.cols = 5;
    EXPECT_EQ(rows(100, 101), ERANGE);
}

TEST_F(Commands, AnEmptyViewCostsNothingHoweverLong) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    whole.view = {9, 9, 1ULL << 39U, 0};
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole, whole), 0);
    whole.view.rows = 1ULL << 60U;
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole, whole), ERANGE);
}

TEST_F(Commands, MemoryIsBoundedAndComesBack) {
    ASSERT_EQ(alloc(1, 1000, 200), 0);
    EXPECT_EQ(driver.alloc({.context = 2}, 2, 1000, 200), ENOMEM);
    EXPECT_THAT(driver.text, testing::StartsWith("the device has"));
    ASSERT_EQ(run(HET_OP_FREE, het_cmd_free{1}), 0);
    ASSERT_EQ(alloc(2, 1000, 200), 0);
    ASSERT_EQ(run(HET_OP_CLOSE), 0);
    EXPECT_EQ(driver.alloc({.context = 2}, 2, 1000, 200), 0);
}

TEST_F(Commands, AContextAtItsLimitLeavesRoomForOthers) {
    unsigned count = 0;
    while (alloc(count, 1, 1) == 0) {
        ASSERT_LE(++count, 256);
    }
    EXPECT_THAT(driver.text, testing::StartsWith("the context has"));
    EXPECT_EQ(driver.alloc({.context = 2}, 1, 100, 100), 0);
}

TEST_F(Commands, EachMistakeHasItsErrno) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    EXPECT_EQ(alloc(1, 4, 4), EEXIST);
    EXPECT_EQ(alloc(2, 1ULL << 62U, 1), EOVERFLOW);
    EXPECT_EQ(run(HET_OP_ALLOC, het_cmd_alloc{2, HET_F32, 64, 4, 4}), EINVAL);
    EXPECT_EQ(run(HET_OP_FREE, het_cmd_free{2}), ENOENT);
    EXPECT_EQ(run(HET_OP_UNLOAD, het_cmd_unload{2}), ENOENT);
    EXPECT_EQ(run(HET_OP_UPLOAD), EPROTO);
    EXPECT_EQ(run(static_cast<het_op>(HET_OP_BLIT + 1)), EOPNOTSUPP);
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole), EPROTO);
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole, het_cmd_arg{.type = HET_OPAQUE, .value = 8}),
              EINVAL);
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole,
                  het_cmd_arg{.kind = HET_CMD_ARG_DATA, .value = UINT64_MAX, .element_size = 8}),
              EINVAL);
    EXPECT_EQ(run(HET_OP_UPLOAD, het_cmd_copy{1, {1, 0, 4, 4}, 0, 16, 4}), ERANGE);
    EXPECT_EQ(run(HET_OP_UPLOAD, het_cmd_copy{1, {0, 0, 4, 4}, 0, 1ULL << 63U, 4}), EINVAL);
    EXPECT_EQ(run(HET_OP_LOAD, het_cmd_load{.program = 1, .size = 1ULL << 40U}), EINVAL);
    EXPECT_EQ(run(HET_OP_LOAD, het_cmd_load{1, "k", DRM_HET_LANGUAGE_CUDA, 0, 0, 1}), EOPNOTSUPP);
    EXPECT_THAT([&] { driver.receive(bytes_of(het_command{.size = 48})); }, fails_with(EPROTO));
}

TEST_F(Commands, PointersAreReadAndWrittenAsDeclaredInPiecesOfAnySize) {
    for (const std::uint64_t most : {3, 20, 4096}) {
        std::vector<float> x(15);
        std::iota(x.begin(), x.end(), 1.0F);
        std::vector<float> y(7, 100);
        const auto pointer = [](std::uint32_t access, std::uint64_t pitch) {
            return het_cmd_arg{HET_CMD_ARG_POINTER, HET_F32, 0, {0, 0, 2, 3}, access, 4, 4 * pitch};
        };
        const auto id = driver.post(
            {.flags = HET_COMMAND_FAULTS}, HET_OP_LAUNCH, launch_of("axpy", 3), scalar_of(2),
            pointer(HET_ACCESS_READ, 12), pointer(HET_ACCESS_READ | HET_ACCESS_WRITE, 4));
        ASSERT_EQ(lend(id, {nullptr, x.data(), y.data()}, most), 0) << driver.text;
        EXPECT_THAT(y, ElementsAre(102, 104, 106, 100, 126, 128, 130));
    }
    EXPECT_THAT(asked, Each(testing::Ne(std::pair(1U, HET_ACCESS_WRITE))));
}

TEST_F(Commands, AFaultThatIsRefusedOrCancelledFailsItsCommandAlone) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    const auto refused = stall({.queue = 1});
    const auto cancelled = stall({.queue = 2});
    const auto served = stall({.queue = 3});
    driver.notify({}, HET_OP_MAP, refused, het_cmd_map{.error = EFAULT});
    driver.notify({}, HET_OP_CANCEL, cancelled);
    EXPECT_EQ(driver.wait(refused), EFAULT);
    EXPECT_EQ(driver.wait(cancelled), ECANCELED);
    release(served);
    EXPECT_EQ(driver.wait(served), 0);
    EXPECT_THAT(driver.contents({}, 1, 2), ElementsAre(1, 0));
}

TEST_F(Commands, AQueueKeepsItsOrderAndACloseComesLast) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    const auto first = stall({});
    const auto second = driver.post({}, HET_OP_NOP);
    const auto close = driver.post({.queue = 0}, HET_OP_CLOSE);
    EXPECT_EQ(driver.alloc({.context = 2}, 1, 1, 1), 0);
    EXPECT_FALSE(driver.ended(second) || driver.ended(close));
    release(first);
    EXPECT_EQ(driver.wait(close), 0);
    EXPECT_EQ(driver.wait(second), 0);
    EXPECT_THAT(driver.order(), testing::IsSupersetOf({first, second, close}));
    EXPECT_EQ(driver.order().at(2), first);
}

TEST_F(Commands, OneThatHasNotStartedIsCancelledAtOnceAndNeverRuns) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    const auto first = stall({});
    const auto second = driver.post({}, HET_OP_FREE, het_cmd_free{1});
    driver.notify({}, HET_OP_CANCEL, second);
    EXPECT_EQ(driver.wait(second), ECANCELED);
    release(first);
    EXPECT_THAT(driver.contents({}, 1, 1), ElementsAre(1));
}

TEST_F(Commands, AHeldQueueLaunchesNothingUntilItIsResumed) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    const auto first = stall({});
    const auto held = driver.post({}, HET_OP_LAUNCH, softmax, whole, whole);
    driver.notify({}, HET_OP_HOLD, 0);
    release(first);
    EXPECT_EQ(driver.wait(first), 0);
    ASSERT_EQ(driver.alloc({.context = 2}, 1, 4, 4), 0);
    EXPECT_EQ(driver.run({.context = 2}, HET_OP_LAUNCH, softmax, whole, whole), 0);
    EXPECT_THAT(driver.contents({.queue = 2}, 1, 2), ElementsAre(1, 0));
    driver.notify({}, HET_OP_RESUME, 0);
    EXPECT_EQ(driver.wait(held), 0);

    driver.notify({}, HET_OP_HOLD, 0); // the queue has no command, so this is ignored
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole, whole), 0);
}

TEST_F(Commands, OnlySoManyAreInFlight) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    stall({});
    for (int count = 1; count < HET_MAX_IN_FLIGHT; ++count) {
        ASSERT_FALSE(driver.ended(driver.post({}, HET_OP_NOP)));
    }
    EXPECT_EQ(run(HET_OP_NOP), EBUSY);
}

TEST(Slices, ALongLaunchMakesWayForAnotherAndStopsWhenCancelled) {
    Processor processor({.device = {.threads = 1}});
    FakeDriver driver(processor);
    // Hours of work.
    constexpr std::uint64_t rows = 1U << 22U;
    constexpr std::uint64_t filter = 1U << 21U;
    ASSERT_EQ(driver.alloc({}, 1, 1, rows), 0);
    ASSERT_EQ(driver.alloc({}, 2, 1, rows), 0);
    const auto id = driver.post({}, HET_OP_LAUNCH, launch_of("conv2d", 3), view_of(1, 1, rows),
                                view_of(1, 1, filter), view_of(2, 1, rows));
    driver.await_progress(id);
    ASSERT_EQ(driver.alloc({.context = 2}, 1, 4, 4), 0);
    EXPECT_EQ(driver.run({.context = 2}, HET_OP_LAUNCH, launch_of("softmax", 2), view_of(1, 4, 4),
                         view_of(1, 4, 4)),
              0);
    driver.notify({}, HET_OP_CANCEL, id);
    EXPECT_EQ(driver.wait(id), ECANCELED);
}

TEST(Devices, AModelledOneIsServedAndSaysSo) {
    setenv("HET_SIMULATE", HET_PLATFORMS "/phone.toml:npu0", 1);
    Processor npu({.device = {.name = "npu0"}});
    setenv("HET_SIMULATE", HET_PLATFORMS "/gpu-server.toml:gpu7", 1); // gpu0 may be a real one
    Processor gpu({.device = {.name = "gpu7/simulated"}});
    unsetenv("HET_SIMULATE");
    EXPECT_THAT(npu.hello().description, testing::StartsWith("simulated npu"));
    FakeDriver driver(gpu);
    std::array<float, 16> result{};
    ASSERT_EQ(driver.alloc({}, 1, 4, 4), 0);
    ASSERT_EQ(
        driver.run({}, HET_OP_LAUNCH, launch_of("softmax", 2), view_of(1, 4, 4), view_of(1, 4, 4)),
        0);
    ASSERT_EQ(driver.move({}, HET_OP_DOWNLOAD, 1, result, 4), 0);
    EXPECT_THAT(result, Each(0.25F));
}

TEST(Slices, TogetherTheyDoEachElementOnce) {
    Processor processor({.device = {.threads = 1}});
    FakeDriver driver(processor);
    // More than a first slice, whose size assumes a slow device.
    constexpr std::uint64_t rows = 2051;
    constexpr std::uint64_t cols = 3001;
    std::vector<float> values(rows * cols, 1);
    ASSERT_EQ(driver.alloc({}, 1, rows, cols), 0);
    ASSERT_EQ(driver.alloc({}, 2, rows, cols), 0);
    ASSERT_EQ(driver.move({}, HET_OP_UPLOAD, 1, values, cols), 0);
    ASSERT_EQ(driver.run({}, HET_OP_LAUNCH, launch_of("axpy", 3), scalar_of(3),
                         view_of(1, rows, cols), view_of(2, rows, cols)),
              0);
    ASSERT_EQ(driver.move({}, HET_OP_DOWNLOAD, 2, values, cols), 0);
    EXPECT_EQ(std::ranges::count(values, 3.0F), rows * cols);
}

TEST(RateEstimator, SlicesAreEvenAndFollowTheRate) {
    RateEstimator estimator(100);
    const core::Seconds second(1);
    EXPECT_EQ(estimator.steps(1000, 99, second, 16), 1000);
    EXPECT_EQ(estimator.steps(1000, 110, second, 16), 512);
    estimator.learn(1e9, second);
    EXPECT_EQ(estimator.work_in(second), 1600);
    estimator.learn(1e-6, core::Seconds(1e-5));
    EXPECT_EQ(estimator.work_in(second), 1600);
    estimator.learn(10, second);
    EXPECT_EQ(estimator.steps(1000, 1e300, second, 16), 16);
}

struct CountingTransport final : Transport {
    void send(Bytes /*messages*/) noexcept override { ++sends; }
    MOCK_METHOD(void, copy, (const het_command &, const Transfer &, Faults &), (override));
    MOCK_METHOD(std::shared_ptr<ClientPages>, map_client_pages,
                (const het_command &, std::uint64_t, Budget &, Faults &), (override));

    int sends = 0;
};

TEST(Replies, WaitForLaterOnesOnlyAfterAShortCommand) {
    const auto sends_after = [](double seconds, bool more_in_queue) {
        CountingTransport transport;
        Outbox outbox(transport);
        Heartbeat heartbeat;
        Command command({transport, outbox, heartbeat}, bytes_of(het_command{}), [] {});
        command.account(core::Seconds(seconds), {}, false);
        command.reply(more_in_queue);
        return transport.sends;
    };
    EXPECT_EQ(sends_after(1e-5, true), 0);
    EXPECT_EQ(sends_after(1e-5, false), 1);
    EXPECT_EQ(sends_after(1e-3, true), 1);
}

} // namespace
} // namespace het::devd
