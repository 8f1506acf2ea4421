// SPDX-License-Identifier: MIT
// Devices whose memory others take, and devices that allow only small allocations.
#include "unit/graphs/rig.hpp"

#include <numeric>

namespace het::test {
namespace {

/// The parameter says whether the device is polled.
class FullDevice : public SmallDeviceTest {
protected:
    FullDevice() {
        first->polled = GetParam();
        start_measured();
    }

    void leave_room_for(double buffers) {
        first->taken_by_others = first->memory_bytes - static_cast<std::uint64_t>(buffers * size);
    }

    /// It has no footprint, so it can't be sliced, and it looks far quicker on the model.
    void teach_that_the_model_is_best(const Kernel<InOut<int>> &kernel) {
        first->seconds_per_item = 1e-12;
        first->link_bytes_per_s = 1e13;
        const Buffer<int> x(context(), count);
        for (const char *where : {"cpu0", "cpu0", "model0", "model0"}) {
            context().submit(kernel, on(where, count), x).wait();
        }
    }
};

TEST_P(FullDevice, AJobEvictsWhatOthersHaveLeftNoRoomFor) {
    const Buffer<int> a = filled(1);
    const Buffer<int> b = filled(10);
    context().submit(increment, on("model0", count), a).wait();
    leave_room_for(1.5);
    context().submit(increment, on("model0", count), b);
    context().submit(increment, on("model0", count), b);
    context().submit(increment, on("model0", count), a);
    EXPECT_THAT(a.read(), testing::Each(3));
    EXPECT_THAT(b.read(), testing::Each(12));
    EXPECT_NE(first->refused, 0);
}

TEST_P(FullDevice, AJobThatNamesNoDeviceRunsElsewhere) {
    second->fails_to_open = true;
    const auto slow = cpu_kernel("slow", [](Item i, InOut<int> x) {
        if (i == 0) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
        ++x[i];
    });
    teach_that_the_model_is_best(slow);
    leave_room_for(0);
    const Buffer<int> x = filled(5);
    const Event event = context().submit(slow, count, x);
    EXPECT_THAT(x.read(), testing::Each(6));
    EXPECT_STREQ(event.shares().back().device, "cpu0");
    EXPECT_NE(first->refused, 0);
}

TEST_P(FullDevice, AJobThatNamesItFailsAndWorksOnceThereIsRoom) {
    const Buffer<int> x = filled(5);
    context().device("model0").open();
    leave_room_for(0.5);
    EXPECT_THAT([&] { context().submit(increment, on("model0", count), x).wait(); },
                fails_with(ENOMEM, "bytes"));
    EXPECT_THAT(x.read(), testing::Each(5));
    leave_room_for(8);
    context().submit(increment, on("model0", count), x);
    EXPECT_THAT(x.read(), testing::Each(6));
}

TEST_P(FullDevice, AKernelWhoseCodeFindsNoRoomRunsElsewhere) {
    second->fails_to_open = true;
    const auto slow = cpu_kernel("slow", [](Item i, InOut<int> x) {
        if (i % 512 == 0) {
            std::this_thread::sleep_for(std::chrono::milliseconds(3));
        }
        ++x[i];
    });
    const Buffer<int> x = filled(4);
    first->has_no_room_to_launch = true;
    for (int job = 0; job < 6; ++job) {
        context().submit(slow, count, x);
        context().submit(slow, count, x.each());
        context().device("model0").open();
    }
    EXPECT_THAT(x.read(), testing::Each(16));
    EXPECT_NE(first->refused, 0);
}

TEST_P(FullDevice, AKernelWhoseCodeFindsNoRoomLeavesResidentDataAsItWas) {
    const auto twice = cpu_kernel("twice", [](Item i, InOut<int> x) { x[i] *= 2; });
    const Buffer<int> x = filled(4);
    context().submit(increment, on("model0", count), x).wait();
    first->has_no_room_to_launch = true;
    EXPECT_THAT([&] { context().submit(twice, on("model0", count), x).wait(); },
                fails_with(ENOMEM, "code"));
    first->has_no_room_to_launch = false;
    context().submit(twice, on("model0", count), x);
    EXPECT_THAT(x.read(), testing::Each(10));
}

TEST_P(FullDevice, AJobIsSlicedToWhatIsLeft) {
    const Buffer<int> x = filled(5);
    const Buffer<int> y = filled(0);
    context().device("model0").open();
    leave_room_for(0.3);
    context().submit(copy, on("model0", count), x.each(), y.each());
    context().submit(increment, on("model0", count), y.each());
    EXPECT_THAT(y.read(), testing::Each(6));
}

TEST_P(FullDevice, RandomJobsAreRightWhileOthersTakeAndGiveMemory) {
    const auto add = cpu_kernel(
        "add", [](Item i, In<int> from, InOut<int> to) { to[i] = (to[i] + from[i] + 1) % 1000; });
    const auto total =
        cpu_kernel("total", [](Item i, In<int> from, Sum<int> to) { to.add(0, from[i]); });
    std::mt19937 random(GetParam() ? 1 : 2);
    std::vector<int> wanted(10);
    std::vector<Buffer<int>> buffers;
    for (int &value : wanted) {
        value = static_cast<int>(random() % 2);
        buffers.push_back(value == 0 ? Buffer<int>(context(), count) : filled(value));
    }
    const Buffer<int> sum(context(), 1);
    int wanted_sum = 0;
    for (int step = 0; step < 300; ++step) {
        const std::size_t from = random() % wanted.size();
        const std::size_t to = (from + 1 + (random() % (wanted.size() - 1))) % wanted.size();
        const Job job = on(random() % 4 == 0 ? "cpu0" : "model0", count);
        switch (random() % 5) {
        case 0:
            leave_room_for(0.5 + static_cast<double>(random() % 7));
            ASSERT_EQ(buffers[from].read().back(), wanted[from]) << "step " << step;
            break;
        case 1:
            context().submit(copy, job, buffers[from].each(), buffers[to].each());
            wanted[to] = wanted[from];
            break;
        case 2:
            context().submit(total, job, buffers[from].each(), sum);
            wanted_sum += wanted[from] * static_cast<int>(count);
            break;
        default:
            context().submit(add, job, buffers[from].each(), buffers[to].each());
            wanted[to] = (wanted[to] + wanted[from] + 1) % 1000;
        }
    }
    for (std::size_t index = 0; index < wanted.size(); ++index) {
        EXPECT_THAT(buffers[index].read(), testing::Each(wanted[index]));
    }
    EXPECT_EQ(sum.read()[0], wanted_sum);
    EXPECT_NE(first->refused, 0);
}

TEST_P(FullDevice, ATileTakesOverTheMemoryOfTheOneThatItEvicts) {
    Buffer<int> x(context(), 20, count);
    std::ranges::fill(x.write(), 1);
    const auto sweep = [&] {
        for (std::size_t row = 0; row < 20; ++row) {
            context().submit(increment, on("model0", count), x.tile(row, 0, 1, count));
        }
        context().wait();
    };
    sweep();
    leave_room_for(0);
    sweep();
    EXPECT_THAT(x.read(), testing::Each(3));
    EXPECT_EQ(first->refused, 0);
}

TEST_P(FullDevice, NoAllocationIsLargerThanTheDeviceAllows) {
    first->largest_allocation = size / 3;
    const Buffer<int> x = filled(5);
    context().submit(increment, on("model0", count), x.each());
    context().submit(increment, on("model0", 16), x.tile(0, 0, 1, 16));
    EXPECT_THAT([&] { context().submit(increment, on("model0", count), x).wait(); },
                fails_with(ENOMEM, "in one piece"));
    EXPECT_EQ(std::accumulate(x.read().begin(), x.read().end(), 0), (6 * count) + 16);
}

TEST_P(FullDevice, SlicesThatAlignmentMakesTooLargeGoElsewhere) {
    constexpr std::size_t n = 64;
    first->memory_bytes = n * (n + 1) * sizeof(int);
    first->alignment = 16;
    first->seconds_per_item = 1e-12;
    second->fails_to_open = true;
    const auto transpose = cpu_kernel("transpose", [](Item i, In<int> from, Out<int> to) {
        std::this_thread::sleep_for(std::chrono::microseconds(i.x == 0 ? 200 : 0));
        to(i.y, i.x) = from(i.x, i.y);
    });
    context().device("model0").open();
    Buffer<int> x(context(), n, n + 1);
    const Buffer<int> y(context(), n, n + 1);
    for (int round = 0; round < 6; ++round) {
        const auto values = x.write();
        std::iota(values.begin(), values.end(), round);
        context().submit(transpose, {n, n}, x.tile(0, 0, n, n).touching(along(HET_X), along(HET_Y)),
                         y.tile(0, 0, n, n).touching(along(HET_Y), along(HET_X)));
        EXPECT_EQ(y.read()[(5 * (n + 1)) + 7], (7 * (n + 1)) + 5 + round);
    }
    EXPECT_NE(first->launches, 0);
}

TEST_P(FullDevice, WhatAKernelLeavesUnsetIsNeverAnotherBuffersData) {
    first->memory_bytes = size;
    const auto set_one = cpu_kernel("set_one", [](Item, Out<int> x) { x[0] = 1; });
    const Buffer<int> secret = filled(77);
    const Buffer<int> x = filled(0);
    context().submit(increment, on("model0", count), secret);
    context().submit(set_one, on("model0"), x);
    EXPECT_THAT(x.read(), testing::Each(testing::Le(1)));
}

TEST_P(FullDevice, FreedMemoryIsGivenBackWhenTheContextIsIdle) {
    context().submit(increment, on("model0", count), filled(1)).wait();
    yield_until([&] { return first->trims != 0; });
    EXPECT_EQ(first->held, 0);
}

INSTANTIATE_TEST_SUITE_P(Polled, FullDevice, testing::Bool());

} // namespace
} // namespace het::test
