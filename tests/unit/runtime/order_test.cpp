// SPDX-License-Identifier: MIT
// Whatever runs where, the result is that of running the jobs one by one.
#include "unit/runtime/rig.hpp"

#include <latch>
#include <thread>

namespace het::test {
namespace {

using testing::Each;
using Word = std::uint32_t;

constexpr std::uint64_t side = 16;

/// Random jobs on overlapping views of three buffers, and the same steps on plain arrays.
class RandomGraph {
public:
    RandomGraph(Context &context, unsigned seed) : context_(context), random_(seed) {
        for (unsigned index = 0; index < 3; ++index) {
            buffers_.emplace_back(context, side, side);
            serial_.emplace_back(side * side);
        }
    }

    void step(const std::vector<Device> &devices) {
        const std::size_t from = random_() % 3;
        const std::size_t to = (from + 1 + (random_() % 2)) % 3;
        const std::uint64_t rows = 1 + (random_() % side);
        const std::uint64_t cols = 1 + (random_() % side);
        const het_rect source = somewhere(rows, cols);
        const het_rect target = somewhere(rows, cols);
        const auto salt = static_cast<Word>(random_());
        const Job job{.range = {cols, rows}, .device = devices[random_() % devices.size()]};
        const auto kind = random_() % 8;
        if (kind == 0) {
            host_update(to, target, salt);
        } else if (kind < 3) {
            context_.submit(set_, job, salt, view(from, source), view(to, target));
        } else {
            context_.submit(mix_, job, salt, view(from, source), view(to, target));
        }
        for (std::uint64_t index = 0; index < rows * cols; ++index) {
            Word &value = serial_[to][offset(target, index)];
            const Word input = kind == 0 ? 0 : serial_[from][offset(source, index)];
            value = (kind == 1 || kind == 2 ? 0 : value * 31) + input + salt;
        }
    }

    void expect_serial_result() const {
        for (std::size_t index = 0; index < 3; ++index) {
            EXPECT_EQ(contents(buffers_[index]), serial_[index]);
        }
    }

private:
    het_rect somewhere(std::uint64_t rows, std::uint64_t cols) {
        return {random_() % (side - rows + 1), random_() % (side - cols + 1), rows, cols};
    }
    static std::uint64_t offset(const het_rect &rect, std::uint64_t index) {
        return ((rect.row + (index / rect.cols)) * side) + rect.col + (index % rect.cols);
    }
    [[nodiscard]] View<Word> view(std::size_t buffer, const het_rect &rect) const {
        return buffers_[buffer]
            .tile(rect.row, rect.col, rect.rows, rect.cols)
            .touching(along(HET_Y), along(HET_X));
    }
    void host_update(std::size_t buffer, const het_rect &rect, Word salt) {
        check(het_buffer_acquire(buffers_[buffer].get(), &rect, HET_UPDATE));
        for (std::uint64_t index = 0; index < rect.rows * rect.cols; ++index) {
            Word &value =
                static_cast<Word *>(het_buffer_data(buffers_[buffer].get()))[offset(rect, index)];
            value = (value * 31) + salt;
        }
    }

    Context &context_;
    std::mt19937 random_;
    std::vector<Buffer<Word>> buffers_;
    std::vector<std::vector<Word>> serial_;
    Kernel<Word, In<Word>, Out<Word>> set_ =
        cpu_kernel("set", [](Item i, Word salt, In<Word> from, Out<Word> to) {
            to(i.y, i.x) = from(i.y, i.x) + salt;
        });
    Kernel<Word, In<Word>, InOut<Word>> mix_ =
        cpu_kernel("mix", [](Item i, Word salt, In<Word> from, InOut<Word> to) {
            to(i.y, i.x) = (to(i.y, i.x) * 31) + from(i.y, i.x) + salt;
        });
};

class Order : public WithModels {
protected:
    void run_graph(unsigned seed, const std::vector<Device> &devices) {
        SCOPED_TRACE(seed);
        RandomGraph graph(context(), seed);
        for (int step = 0; step < 200; ++step) {
            graph.step(devices);
        }
        graph.expect_serial_result();
    }
};

TEST_F(Order, RandomGraphsOverThreeMemoriesEqualTheSerialRun) {
    auto devices = context().devices();
    devices.emplace_back(); // or wherever het likes
    for (unsigned seed = 0; seed < 10; ++seed) {
        run_graph(seed, devices);
    }
    EXPECT_GT(first->launches, 300U);
    EXPECT_GT(second->launches, 300U);
}

TEST_F(Order, PeersCopyDirectlyWhereTheyCan) {
    first->has_peers = true;
    const auto devices = context().devices();
    for (unsigned seed = 0; seed < 5; ++seed) {
        run_graph(seed, devices);
    }
    EXPECT_GT(first->from_peers, 0U);
    EXPECT_EQ(second->from_peers, 0U);
}

TEST_F(Order, ManyThreadsSubmitAtOnce) {
    const auto devices = context().devices();
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned seed = 0; seed < 4; ++seed) {
        threads.emplace_back([&, seed] { run_graph(100 + seed, devices); });
    }
}

TEST_F(Order, TilesOfOneBufferRunAtOnce) {
    const Buffer<int> x(context(), 2, 2);
    std::latch both(2);
    const auto meet = cpu_kernel("meet", [&](Item, InOut<int> tile) {
        both.arrive_and_wait();
        tile[0] = 1;
    });
    context().submit(meet, {}, x.tile(0, 0, 2, 1));
    context().submit(meet, {}, x.tile(0, 1, 2, 1));
    EXPECT_EQ(contents(x), (std::vector{1, 1, 0, 0}));
}

TEST_F(Order, EventsAddToTheOrder) {
    const Buffer<int> x(context(), 1);
    first->stalled = true;
    const Event slow = context().submit(add_one(), on("model0", 1), x.each());
    const auto look = cpu_kernel("look", [&](Item) { EXPECT_EQ(first->launches, 1U); });
    const Event later =
        context().submit(look, {.device = context().device("cpu0"), .after = {slow.get()}});
    context().submit(cpu_kernel("other", [](Item) {}), on("cpu0")).wait();
    EXPECT_FALSE(later.done());
    first->stalled = false;
    later.wait();
}

TEST_F(Order, AChainIsIssuedBeforeItsFirstJobEndsAndMovesItsDataOnce) {
    std::vector<int> values(1000, 5);
    const Buffer x(context(), values);
    second->stalled = true;
    for (int step = 0; step < 2000; ++step) {
        context().submit(add_one(), on("model1", values.size()), x.each());
    }
    while (second->issued < 20) {
        std::this_thread::yield();
    }
    second->stalled = false;
    EXPECT_THAT(x.read(), Each(2005));
    EXPECT_EQ(second->uploaded, 4000U);
    EXPECT_EQ(second->downloaded, 4000U);
}

TEST_F(Order, OnlyTheFootprintIsMovedAndAnOutputIsNotUploaded) {
    std::vector<int> from(1000, 1);
    std::vector<int> to(1000, 2);
    const Buffer in(context(), from);
    const Buffer out(context(), to);
    Job job = on("model0", 1000);
    job.part_begin = 100;
    job.part_end = 300;
    context().submit(copy_ints(), job, in.each(1, 5), out.each());
    EXPECT_EQ(std::ranges::count(out.read(), 1), 200);
    EXPECT_EQ(first->uploaded, 210 * sizeof(int));
    EXPECT_EQ(first->downloaded, 200 * sizeof(int));
}

TEST_F(Order, AJobMaySubmitAndWait) {
    rig.cpu_threads = 1;
    const Buffer<int> x(context(), 4);
    const auto outer = cpu_kernel("outer", [&](Item) {
        context().submit(add_one(), on("model0", 4), x.each());
        context().submit(add_one(), on("cpu0", 4), x.each()).wait();
        EXPECT_THAT([&] { context().wait(); }, fails_with(EDEADLK));
    });
    context().submit(outer, on("cpu0")).wait();
    EXPECT_THAT(x.read(), Each(2));
}

TEST_F(Order, HandlesMayOutliveTheirContext) {
    const Buffer<int> x(context(), 4);
    const Event event = context().submit(add_one(), on("model0", 4), x.each());
    close();
    EXPECT_TRUE(event.done());
    EXPECT_THAT(x.read(), Each(1));
}

TEST_F(Order, AJobKeepsItsKernelAndBuffers) {
    const auto captured = std::make_shared<int>(9);
    const Buffer<int> result(context(), 1);
    first->stalled = true;
    {
        const Buffer<int> temporary(context(), 1);
        context().submit(cpu_kernel("nine", [captured](Item, Out<int> out) { out[0] = *captured; }),
                         on("model0"), temporary);
        context().submit(copy_ints(), on("cpu0"), temporary, result);
    }
    EXPECT_EQ(captured.use_count(), 2);
    first->stalled = false;
    EXPECT_EQ(result.read()[0], 9);
    close();
    EXPECT_EQ(captured.use_count(), 1);
}

} // namespace
} // namespace het::test
