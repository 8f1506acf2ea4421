// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/copiers.hpp"

#include <gtest/gtest.h>

#include <latch>
#include <random>

namespace het::core::cuda {
namespace {

/// A block between two random arrays, and what the target should become.
class Sample {
public:
    Sample(std::size_t width, std::size_t height, std::size_t to_gap, std::size_t from_gap,
           std::size_t skew = 0)
        : engine_(width + height), from_(noise(((width + from_gap) * height) + 1)),
          to_(noise(((width + to_gap) * height) + skew + 1)), wanted_(to_),
          block_{{&to_[skew], width + to_gap}, {&from_[1], width + from_gap}, width, height} {
        for (std::size_t row = 0; row < height; ++row) {
            std::copy_n(&from_[1 + (row * block_.from.pitch)], width,
                        &wanted_[skew + (row * block_.to.pitch)]);
        }
    }

    [[nodiscard]] const Block &block() const { return block_; }
    [[nodiscard]] bool is_copied() const {
        return std::memcmp(to_.data(), wanted_.data(), to_.size()) == 0;
    }

private:
    std::vector<std::byte> noise(std::size_t size) {
        std::vector<std::byte> bytes(size);
        std::ranges::generate(bytes, [&] { return static_cast<std::byte>(engine_()); });
        return bytes;
    }

    std::minstd_rand engine_;
    std::vector<std::byte> from_, to_, wanted_;
    Block block_;
};

TEST(Block, FollowsTheOriginAndPitchOfEachMemory) {
    std::array<std::byte, 400> whole{};
    std::array<std::byte, 48> part{};
    const Memory host({HET_F32, 4, 10, 10}, whole.data());
    Memory device({HET_F32, 4, 3, 4}, part.data());
    device.place({5, 2, 3, 4});
    const Block block = Block::of(device, host, {6, 2, 2, 4});
    EXPECT_EQ(block.to.data, &part[16]);
    EXPECT_EQ(block.from.data, &whole[248]);
    EXPECT_EQ(std::tuple(block.to.pitch, block.from.pitch, block.width, block.height),
              std::tuple(16U, 40U, 16U, 2U));

    const Block rows = Block::of(host, host, {1, 0, 3, 10});
    EXPECT_EQ(std::tuple(rows.width, rows.height), std::tuple(120U, 1U));
}

TEST(Chunks, CoverABlockOnceWithinTheirLimit) {
    for (const std::size_t limit : {1, 7, 50, 51, 149, 10'000}) {
        for (const std::size_t gap : {0, 3}) {
            const Sample sample(50, 13, gap, 0);
            const Chunks chunks(sample.block(), limit);
            std::size_t bytes = 0;
            for (std::size_t index = 0; index < chunks.count(); ++index) {
                EXPECT_LE(chunks[index].bytes(), limit);
                bytes += chunks[index].bytes();
                copy_on_host(chunks[index]);
            }
            EXPECT_EQ(bytes, sample.block().bytes());
            EXPECT_TRUE(sample.is_copied()) << limit << " " << gap;
        }
    }
}

TEST(Streaming, IsExactAtEveryAlignment) {
    for (std::size_t skew = 0; skew < 64; ++skew) {
        for (const std::size_t width : {1, 63, 64, 65, 200, 5000}) {
            const Sample sample(width, 3, 5, 2, skew);
            stream_on_host(sample.block());
            ASSERT_TRUE(sample.is_copied()) << skew << " " << width;
        }
    }
}

TEST(Copiers, CopyRowsAndRunsWithAnyNumberOfThreads) {
    for (const unsigned threads : {0, 1, 3}) {
        Copiers copiers(threads);
        for (const auto &[width, height, gap] :
             {std::array{1'000'003, 1, 0}, {777, 1500, 9}, {150'001, 7, 64}, {1, 1, 0}}) {
            const Sample sample(width, height, gap, gap / 2);
            copiers.start(sample.block()).reset();
            EXPECT_TRUE(sample.is_copied()) << threads << " threads, " << width;
        }
    }
}

TEST(Copiers, ReplacingATaskFinishesIt) {
    Copiers copiers(2);
    const Sample first(500'000, 1, 0, 0);
    const Sample second(1000, 500, 1, 2);
    Copiers::Task task = copiers.start(first.block());
    task = copiers.start(second.block());
    EXPECT_TRUE(first.is_copied());
    task.reset();
    EXPECT_TRUE(second.is_copied());
}

TEST(Copiers, StartOnceWithTheFirstCopyWhichDoesNotWaitForThem) {
    std::atomic<int> started{0};
    std::latch go(1);
    const auto prepare = [&] {
        ++started;
        go.wait();
    };
    const Sample sample(300'000, 1, 0, 0);
    std::ignore = Copiers(3, prepare);
    EXPECT_EQ(started, 0);
    {
        Copiers copiers(3, prepare);
        copiers.start(sample.block()).reset();
        EXPECT_TRUE(sample.is_copied());
        go.count_down();
        copiers.start(sample.block()).reset();
    }
    EXPECT_EQ(started, 3);
}

TEST(Copiers, ServeTwoLanesAtOnceAcrossPauses) {
    Copiers copiers(3);
    const auto lane = [&](std::size_t width) {
        for (std::size_t turn = 0; turn < 20; ++turn) {
            const Sample sample(width + turn, 100, 3, 0);
            copiers.start(sample.block()).reset();
            EXPECT_TRUE(sample.is_copied());
            std::this_thread::sleep_for(std::chrono::microseconds(turn * 50));
        }
    };
    const std::jthread other(lane, 3000);
    lane(5000);
}

} // namespace
} // namespace het::core::cuda
