// SPDX-License-Identifier: MIT
// Commands as a guest's kernel might send them, well-meaning or not.
#include "dispatcher.hpp"
#include "executor.hpp"
#include "fake_guest.hpp"

#include <gmock/gmock.h>

#include <latch>
#include <random>

namespace het::devd {
namespace {

class Commands : public testing::Test {
protected:
    static constexpr std::uint64_t epoch = 7;

    template <class... Parts> static auto command(het_op op, const Parts &...parts) {
        return join(het_command{.epoch = epoch, .context = 1, .op = op}, parts...);
    }
    template <class... Parts> unsigned run(het_op op, const Parts &...parts) {
        return executor.execute(command(op, parts...)).error;
    }
    unsigned alloc(std::uint64_t memory, std::uint64_t rows, std::uint64_t cols) {
        return run(HET_OP_ALLOC, het_cmd_alloc{memory, HET_F32, sizeof(float), rows, cols});
    }

    FakeGuest guest;
    Executor executor{small_processor(), guest.lease, epoch};
    het_cmd_copy copy{.memory = 1, .rect = {0, 0, 4, 4}, .pitch = 16, .element_size = 4};
    het_cmd_launch softmax{.kernel = "softmax",
                           .args_offset = sizeof(het_command) + sizeof(het_cmd_launch),
                           .arg_count = 2};
    het_cmd_arg whole{.kind = HET_CMD_ARG_MEMORY, .value = 1, .view = {0, 0, 4, 4}};
};

TEST_F(Commands, ALaunchDoesOnlyItsPart) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    std::ranges::copy(std::array{1, 0, 0}, softmax.begin);
    std::ranges::copy(std::array{3, 1, 1}, softmax.end);
    ASSERT_EQ(run(HET_OP_LAUNCH, softmax, whole, whole), 0);
    ASSERT_EQ(run(HET_OP_DOWNLOAD, copy), 0);

    std::array<float, 16> result{};
    guest.lease.read(0, std::as_writable_bytes(std::span(result)));
    for (std::size_t i = 0; i < result.size(); ++i) {
        EXPECT_FLOAT_EQ(result.at(i), i >= 4 && i < 12 ? 0.25F : 0) << i;
    }
}

TEST_F(Commands, AnEmptyViewCostsNothingHoweverLong) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    whole.view = {9, 9, 1ULL << 60U, 0};
    EXPECT_THAT(run(HET_OP_LAUNCH, softmax, whole, whole), testing::AnyOf(0, EINVAL, E2BIG));
    whole.view.rows = 1000;
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole, whole), 0);
}

TEST_F(Commands, MemoryIsBoundedAndComesBack) {
    ASSERT_EQ(alloc(1, 1000, 200), 0);
    EXPECT_EQ(alloc(2, 1000, 200), ENOMEM);
    ASSERT_EQ(run(HET_OP_FREE, het_cmd_free{1}), 0);
    ASSERT_EQ(alloc(2, 1000, 200), 0);
    ASSERT_EQ(run(HET_OP_CLOSE), 0);
    EXPECT_EQ(alloc(2, 1000, 200), 0);
}

TEST_F(Commands, TinyMemoriesAreBoundedToo) {
    unsigned count = 0;
    while (alloc(count, 1, 1) == 0) {
        ASSERT_LE(++count, 256);
    }
    EXPECT_EQ(alloc(count, 1, 1), ENOMEM);
}

TEST_F(Commands, EachMistakeHasItsErrno) {
    ASSERT_EQ(alloc(1, 4, 4), 0);
    EXPECT_EQ(alloc(1, 4, 4), EEXIST);
    EXPECT_EQ(alloc(2, 1ULL << 62U, 1), EOVERFLOW);
    EXPECT_EQ(run(HET_OP_ALLOC, het_cmd_alloc{2, HET_F32, 64, 4, 4}), EINVAL);
    EXPECT_EQ(run(HET_OP_FREE, het_cmd_free{2}), ENOENT);
    EXPECT_EQ(run(HET_OP_UPLOAD), EPROTO);
    EXPECT_EQ(run(static_cast<het_op>(HET_OP_CLOSE + 1)), EOPNOTSUPP);
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole), EPROTO);
    EXPECT_EQ(run(HET_OP_LAUNCH, softmax, whole, het_cmd_arg{.type = HET_OPAQUE, .value = 8}),
              EINVAL);
    copy.address = FakeGuest::read_only;
    EXPECT_EQ(run(HET_OP_DOWNLOAD, copy), EFAULT);
    copy.rect.row = 1;
    EXPECT_EQ(run(HET_OP_UPLOAD, copy), ERANGE);
}

TEST_F(Commands, DamagedOnesAreRunOrRefusedWithAReason) {
    const std::array good{command(HET_OP_ALLOC, het_cmd_alloc{1, HET_F32, 4, 4, 4}),
                          command(HET_OP_UPLOAD, copy), command(HET_OP_DOWNLOAD, copy),
                          command(HET_OP_LAUNCH, softmax, whole, whole)};
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): to repeat a failure
    unsigned refused = 0;
    constexpr unsigned rounds = 20000;
    for (unsigned round = 0; round < rounds; ++round) {
        auto bytes = good.at(round % good.size());
        bytes.at(random() % bytes.size()) =
            static_cast<std::byte>(random() % 2 == 0 ? random() : 1);
        const het_msg_reply reply = executor.execute(bytes);
        ASSERT_EQ(reply.id, decode<het_command>(bytes).id);
        ASSERT_EQ(reply.error != 0, reply.text[0] != 0) << round;
        refused += reply.error != 0 ? 1 : 0;
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, rounds);
}

TEST(Dispatcher, KeepsAQueuesOrderAndClosesLast) {
    std::latch other_queue_ran(1);
    std::latch closed(1);
    std::vector<int> order;
    Dispatcher dispatcher;
    dispatcher.post({.context = 1, .queue = 1}, [&] {
        other_queue_ran.wait();
        order.push_back(2);
    });
    dispatcher.post({.context = 1, .queue = 1}, [&] { order.push_back(3); });
    dispatcher.post({.context = 1, .op = HET_OP_CLOSE}, [&] {
        order.push_back(4);
        closed.count_down();
    });
    dispatcher.post({.context = 2, .queue = 1}, [&] {
        order.push_back(1);
        other_queue_ran.count_down();
    });
    closed.wait();
    EXPECT_THAT(order, testing::ElementsAre(1, 2, 3, 4));
}

TEST(Dispatcher, HoldsOnlySoMany) {
    std::latch full(1);
    Dispatcher dispatcher;
    for (std::size_t i = 0; i < Dispatcher::capacity; ++i) {
        EXPECT_TRUE(dispatcher.post({}, [&] { full.wait(); }));
    }
    EXPECT_FALSE(dispatcher.post({}, [] {}));
    full.count_down();
}

} // namespace
} // namespace het::devd
