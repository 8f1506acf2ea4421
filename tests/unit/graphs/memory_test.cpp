// SPDX-License-Identifier: MIT
// How many bytes move, and what happens when they don't all fit.
#include "examples/cholesky.hpp"
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

using testing::Each;

constexpr std::size_t items = 1024;
constexpr std::size_t bytes = items * sizeof(int);

/// The parameter says whether the device is polled.
class Memory : public GraphTestWith<bool> {
protected:
    Memory() { first->polled = GetParam(); }

    /// Buffer i is full of i + 1.
    std::vector<Buffer<int>> numbered(int count) {
        std::vector<Buffer<int>> buffers;
        for (int index = 0; index < count; ++index) {
            std::ranges::fill(buffers.emplace_back(context(), items).write(), index + 1);
        }
        return buffers;
    }

    Kernel<In<int>, InOut<int>> add_last = cpu_kernel(
        "add_last", [](Item, In<int> from, InOut<int> to) { to[0] += from[from.size() - 1]; });
};

TEST_P(Memory, AChainMovesItsInputOnceAndItsOutputOnce) {
    const auto buffers = numbered(6);
    for (std::size_t index = 1; index < buffers.size(); ++index) {
        context().submit(copy, on("model0", items), buffers[index - 1].each(),
                         buffers[index].each());
        context().submit(increment, on("model0", items), buffers[index].each());
    }
    EXPECT_THAT(buffers.back().read(), Each(6));
    EXPECT_EQ(first->uploaded, bytes);
    EXPECT_EQ(first->downloaded, bytes);
}

TEST_P(Memory, SoDoesEachReplayOfAChain) {
    first->fuses = true;
    auto buffers = numbered(3);
    const Graph graph(context(), [&] {
        context().submit(copy, on("model0", items), buffers[0].each(), buffers[1].each());
        context().submit(increment, on("model0", items), buffers[1].each());
        context().submit(copy, on("model0", items), buffers[1].each(), buffers[2].each());
    });
    for (int round = 1; round <= 5; ++round) {
        std::ranges::fill(buffers[0].write(), round);
        graph.replay();
        EXPECT_THAT(buffers[2].read(), Each(round + 1));
        EXPECT_EQ(first->uploaded, round * bytes);
        EXPECT_EQ(first->downloaded, round * bytes);
    }
}

TEST_P(Memory, ATileJobMovesOnlyItsTile) {
    first->memory_bytes = 4096; // a sixteenth of the buffer
    std::vector<int> values(128UL * 128, 1);
    const Buffer matrix(context(), values, 128, 128);
    const auto twice = cpu_kernel("twice", [](Item i, InOut<int> tile) { tile(i.y, i.x) *= 2; });
    context().submit(twice, on("model0", {12, 10}), matrix.tile(50, 70, 10, 12));
    EXPECT_EQ(std::ranges::count(matrix.read(), 2), 120);
    EXPECT_EQ(values[(59 * 128) + 81], 2);
    EXPECT_EQ(first->uploaded, 120 * sizeof(int));
    EXPECT_EQ(first->downloaded, 120 * sizeof(int));
}

TEST_P(Memory, AViewOverResidentTilesMovesOnlyWhatIsMissing) {
    const auto buffers = numbered(1);
    const auto update = [&](std::size_t from, std::size_t count) {
        context().submit(increment, on("model0", count), buffers[0].tile(0, from, 1, count).each());
    };
    update(0, items / 4);
    update(items / 2, items / 4);
    update(0, items);
    EXPECT_EQ(std::ranges::count(buffers[0].read(), 3), items / 2);
    EXPECT_EQ(first->uploaded, bytes);
    EXPECT_EQ(first->downloaded, bytes);
}

TEST_P(Memory, EvictionWritesBackOnlyWhatIsDirty) {
    first->memory_bytes = (2 * bytes) + 512;
    const auto buffers = numbered(8);
    for (const Buffer<int> &buffer : buffers) {
        // All of it goes to the device, which changes one element.
        context().submit(add_last, on("model0"), buffer.tile(0, 1, 1, items - 1),
                         buffer.tile(0, 0, 1, 1));
    }
    for (int index = 0; index < 8; ++index) {
        EXPECT_EQ(buffers[index].read()[0], 2 * (index + 1));
    }
    EXPECT_EQ(first->uploaded, 8 * bytes);
    EXPECT_EQ(first->downloaded, 8 * sizeof(int));
}

TEST_P(Memory, EvictionGoesByNextUse) {
    first->memory_bytes = (8 * bytes) + 512;
    const auto buffers = numbered(10);
    const Buffer<int> total(context(), 1);
    Gate gate(context(), total);
    for (int sweep = 0; sweep < 10; ++sweep) {
        for (const Buffer<int> &buffer : buffers) {
            context().submit(add_last, on("model0"), buffer, total);
        }
    }
    gate.open();
    EXPECT_EQ(total.read()[0], 550);
    // Evicting the least recently used would miss all 100 times, and the best order 30 times.
    EXPECT_LE(first->uploaded, 50 * bytes);
}

TEST_P(Memory, TheContextsCapHoldsOnADeviceThatHasMore) {
    rig.device_memory_bytes = 3 * bytes;
    const auto buffers = numbered(8);
    for (int sweep = 0; sweep < 2; ++sweep) {
        for (const Buffer<int> &buffer : buffers) {
            context().submit(increment, on("model0", items), buffer.each());
        }
        context().wait();
    }
    EXPECT_GE(first->uploaded, (8 + 5) * bytes); // at most three can have stayed
    for (int index = 0; index < 8; ++index) {
        EXPECT_THAT(buffers[index].read(), Each(index + 3));
    }
}

TEST_P(Memory, ACholeskyOfFourTimesTheDevicesMemoryFinishes) {
    constexpr std::size_t n = 128;
    first->memory_bytes = n * n / 2 * sizeof(double) / 4;
    // This is L L' for the L that is all ones, and every step towards it is exact.
    Buffer<double> a(context(), n, n);
    std::ranges::generate(a.write(), [at = std::size_t{0}]() mutable {
        const std::size_t index = at++;
        return index % n <= index / n ? static_cast<double>(1 + (index % n)) : 0;
    });
    cholesky::Tiled<double>(context(), a, 16, on("model0")).factor();
    EXPECT_EQ(std::ranges::count(a.read(), 1), n * (n + 1) / 2);
    EXPECT_GE(first->launches, 120U);
}

TEST_P(Memory, AJobThatDoesNotFitIsSliced) {
    first->memory_bytes = bytes / 2;
    const auto buffers = numbered(2);
    const auto ends = cpu_kernel("ends", [](Item i, In<int> from, InOut<int> to) {
        to[i] += from[i > 0 ? i - 1 : 0] + from[std::min<std::size_t>(i + 1, items - 1)];
    });
    context().submit(ends, on("model0", items), buffers[0].each(1, 1), buffers[1].each());
    EXPECT_THAT(buffers[1].read(), Each(4));
    EXPECT_GE(first->launches, 4U);
    EXPECT_LE(first->uploaded, 2 * bytes * 11 / 10);
    EXPECT_EQ(first->downloaded, bytes);
}

TEST_P(Memory, SoIsARecordedOne) {
    first->memory_bytes = bytes / 2;
    const auto buffers = numbered(1);
    const Graph graph(context(),
                      [&] { context().submit(increment, on("model0", items), buffers[0].each()); });
    graph.replay();
    graph.replay();
    EXPECT_THAT(buffers[0].read(), Each(3));
    EXPECT_GE(first->launches, 4U);
}

TEST_P(Memory, AJobThatCannotBeSlicedRunsElsewhere) {
    first->memory_bytes = second->memory_bytes = bytes / 2;
    const Buffer<int> total(context(), 1);
    const auto buffers = numbered(1);
    context().submit(add_last, on("model0"), buffers[0].tile(0, 0, 1, 1), total);
    const auto shares = context().submit(add_last, {}, buffers[0], total).shares();
    ASSERT_EQ(shares.size(), 1U);
    EXPECT_STREQ(shares[0].device, "cpu0");
    EXPECT_EQ(total.read()[0], 2);
}

TEST_P(Memory, OrFailsWithTheSizesAndLeavesTheDeviceUsable) {
    first->memory_bytes = 3000;
    const auto buffers = numbered(2);
    const Event event = context().submit(increment, on("model0"), buffers[0]);
    EXPECT_THAT([&] { event.wait(); }, fails_with(ENOMEM, "4096"));
    EXPECT_THAT([&] { event.wait(); }, fails_with(ENOMEM, "3000"));
    context().submit(increment, on("model0"), buffers[1].tile(0, 0, 1, 700));
    EXPECT_EQ(buffers[1].read()[0], 3);
}

TEST_P(Memory, ReleasedBuffersMakeRoomWithoutAWriteBack) {
    first->memory_bytes = bytes;
    for (int round = 0; round < 10; ++round) {
        context().submit(increment, on("model0", items), Buffer<int>(context(), items)).wait();
    }
    EXPECT_EQ(first->launches, 10U);
    EXPECT_EQ(first->downloaded, 0U);
}

TEST_P(Memory, ANewBufferIsZeroInMemoryThatAnotherHasUsed) {
    first->memory_bytes = bytes;
    for (int round = 0; round < 3; ++round) {
        const Buffer<int> fresh(context(), items);
        context().submit(increment, on("model0", items), fresh.each());
        EXPECT_THAT(fresh.read(), Each(1));
    }
}

INSTANTIATE_TEST_SUITE_P(Polled, Memory, testing::Bool(), testing::PrintToStringParamName());

} // namespace
} // namespace het::test
