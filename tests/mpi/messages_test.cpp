// SPDX-License-Identifier: MIT
// Both ranks run every test.
#include <gmock/gmock.h>
#include <het/mpi.hpp>

#include <numeric>

namespace het {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Messages : public testing::Test {
protected:
    Context context;
    mpi::Communicator world{context};
    const bool first = world.rank() == 0;
    const int other = 1 - world.rank();
    const Kernel<InOut<int>> increment =
        cpu_kernel("increment", [](Item at, InOut<int> x) { ++x[at]; });
};

TEST_F(Messages, ATileLandsInATileOfAnotherPitch) {
    Buffer<int> matrix(context, 3, first ? 4 : 3);
    if (first) {
        std::iota(matrix.write().begin(), matrix.write().end(), 0);
        world.send(matrix.tile(1, 1, 2, 2), other).wait();
    } else {
        world.receive(matrix.tile(0, 1, 2, 2), other);
        EXPECT_THAT(matrix.read(), ElementsAre(0, 5, 6, 0, 9, 10, 0, 0, 0));
    }
}

TEST_F(Messages, JobsAndMessagesOnOneBufferKeepTheirOrder) {
    constexpr int size = 1 << 18; // too large to be sent before the receive is posted
    constexpr int rounds = 20;
    const Buffer<int> sent(context, size);
    const Buffer<int> received(context, size);
    const auto check_all = cpu_kernel("check", [](Item, int wanted, In<int> x) {
        EXPECT_EQ(std::count(x.data(), x.data() + x.size(), wanted), x.size());
    });
    for (int round = 1; round <= rounds; ++round) {
        context.submit(increment, size, sent.each());
        world.send(sent, other);
        world.receive(received, other);
        context.submit(check_all, 1, round, received);
    }
    context.wait();
    EXPECT_EQ(received.read().back(), rounds);
}

TEST_F(Messages, OneThatWaitsHoldsUpNeitherJobsNorLaterMessages) {
    const Buffer<int> late(context, 1);
    const Buffer<int> soon(context, 1);
    if (first) {
        Promise gate(context);
        context.submit(increment, {.after = {gate.event().get()}}, late);
        world.send(late, other);
        world.send(soon, other);
        world.receive(soon, other);
        EXPECT_EQ(soon.read()[0], 1);
        gate.keep();
    } else {
        world.receive(late, other);
        world.receive(soon, other);
        context.submit(increment, 1, soon);
        world.send(soon, other);
    }
    EXPECT_EQ(late.read()[0], 1);
}

TEST_F(Messages, AFailureCrossesAndTheNextMessageArrives) {
    Buffer<float> bad(context, 1);
    const Buffer<int> good(context, 1);
    if (first) {
        potrf(context, bad);
        context.submit(increment, 1, good);
        world.send(bad, other);
        world.send(good, other);
    } else {
        world.receive(bad, other);
        world.receive(good, other);
    }
    EXPECT_THAT([&] { bad.read(); },
                ThrowsMessage<Error>(HasSubstr(first ? "positive definite" : "rank 0 failed")));
    EXPECT_EQ(good.read()[0], 1);
}

TEST_F(Messages, UnlikeSizesFailTheReceive) {
    const Buffer<int> mine(context, first ? 2 : 3);
    const Buffer<int> theirs(context, mine.size());
    world.send(mine, other);
    world.receive(theirs, other);
    EXPECT_THAT([&] { theirs.read(); },
                ThrowsMessage<Error>(HasSubstr(first ? "truncated" : "sent 8 bytes, not 12")));
}

TEST_F(Messages, AWrongPeerIsRefused) {
    const Buffer<int> x(context, 1);
    for (const int peer : {-1, world.rank(), 2}) {
        EXPECT_THAT([&] { world.send(x, peer); }, ThrowsMessage<Error>(HasSubstr("no other rank")));
    }
}

} // namespace
} // namespace het

int main(int argc, char **argv) {
    int granted = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &granted);
    testing::InitGoogleMock(&argc, argv);
    const int status = RUN_ALL_TESTS();
    MPI_Finalize();
    return status;
}
