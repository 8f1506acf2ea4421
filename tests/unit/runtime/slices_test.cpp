// SPDX-License-Identifier: MIT
// Jobs that het shares between devices by itself.
#include "unit/runtime/rig.hpp"

#include <thread>

namespace het::test {
namespace {

using testing::Each;
using Word = std::uint32_t;

double share_on(const Event &event, std::string_view device) {
    double sum = 0;
    for (const het_share &share : event.shares()) {
        sum += share.device == device ? share.share : 0;
    }
    return sum;
}

class Slices : public WithModels {
protected:
    Slices() {
        rig.engines.clear();
        first->seconds_per_item = 1e-5;
        second->seconds_per_item = 2e-5;
    }

    /// Starts all devices for the kernel first, so that none is left out for that.
    template <class... Args>
    Event run(const AnyKernel &kernel, const Job &job, const Args &...args) {
        context().explain(kernel, job, args...);
        return context().submit(kernel, job, args...);
    }

    /// Returns how many of its jobs were shared between devices.
    int compare_splits_with_serial_runs();

    static bool is_shared(const Event &event) { return event.shares().size() > 1; }

    static constexpr std::size_t items = 200'000;
    Kernel<InOut<int>> increment = add_one();
};

TEST_F(Slices, MoveOnlyTheBytesThatEachNeeds) {
    std::vector<int> values(items, 1);
    const Buffer x(context(), values);
    const Buffer<int> y(context(), items);
    context().explain(copy_ints().untyped(), {.range = items}, x.each(), y.each());
    const auto moved = [&] {
        return first->uploaded + second->uploaded + first->downloaded + second->downloaded;
    };
    const auto before = moved();
    const Event event = context().submit(copy_ints(), items, x.each(), y.each());
    EXPECT_THAT(y.read(), Each(1));
    EXPECT_NEAR(share_on(event, "model0") + share_on(event, "model1"), 1, 1e-9);
    EXPECT_TRUE(is_shared(event));
    EXPECT_EQ(moved() - before, 2 * items * sizeof(int));
}

TEST_F(Slices, AreTriedAgainAfterAFirstRunThatWasSlow) {
    first->seconds_per_item = second->seconds_per_item = 5e-8;
    const Buffer<int> x(context(), items);
    for (const char *device : {"model0", "model1"}) {
        context().submit(increment, on(device, items), x.each()).wait();
    }
    context().explain(increment.untyped(), {.range = items}, x.each());
    first->stalled = true;
    const Event slow = context().submit(increment, items, x.each());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    first->stalled = false;
    ASSERT_TRUE(is_shared(slow));
    EXPECT_TRUE(is_shared(context().submit(increment, items, x.each())));
    EXPECT_THAT(x.read(), Each(4));
}

TEST_F(Slices, AJobWhoseWritesCannotBeDividedIsOne) {
    const Buffer<int> x(context(), items);
    EXPECT_FALSE(is_shared(run(increment.untyped(), {.range = items}, x)));
    EXPECT_FALSE(is_shared(run(increment.untyped(), {.range = items}, x.each(1, 1))));
    const auto in_place = cpu_kernel(
        "in_place", [](Item i, In<int> from, InOut<int> to) { to[i] += from.size() > 0 ? 1 : 0; });
    EXPECT_FALSE(is_shared(run(in_place.untyped(), {.range = items}, x.each(1, 1), x.each())));
    EXPECT_TRUE(is_shared(run(increment.untyped(), {.range = items}, x.each())));
    EXPECT_THAT(x.read(), Each(4));
}

TEST_F(Slices, ReductionsAreFoldedIntoWhatWasThere) {
    auto values = random_values<int>(items, 1);
    std::vector<int> totals{5, 0, 0};
    const Buffer x(context(), values);
    const Buffer out(context(), totals);
    const auto statistics = cpu_kernel(
        "statistics", [](Item i, In<int> in, Sum<int> odd, InOut<int> least, InOut<int> most) {
            odd.add(0, in[i] % 2 != 0 ? 1 : 0);
            least[0] = std::min(least[0], in[i]);
            most[0] = std::max(most[0], in[i]);
        });
    EXPECT_TRUE(is_shared(run(statistics.untyped(), {.range = items}, x.each(),
                              out.tile(0, 0, 1, 1), out.tile(0, 1, 1, 1).as(HET_REDUCE_MIN),
                              out.tile(0, 2, 1, 1).as(HET_REDUCE_MAX))));
    EXPECT_THAT(out.read(), testing::ElementsAre(
                                5 + std::ranges::count_if(values, [](int v) { return v % 2 != 0; }),
                                std::ranges::min(values), std::ranges::max(values)));
}

TEST_F(Slices, OfALostDeviceAreRunAgainElsewhere) {
    std::vector<int> values(items, 1);
    const Buffer x(context(), values);
    const Buffer<int> count(context(), 1);
    const Buffer<int> y(context(), items);
    const auto copy_and_count =
        cpu_kernel("copy_and_count", [&](Item i, In<int> from, Out<int> to, Sum<int> seen) {
            to[i] = from[i];
            seen.add(0, 1);
        });
    context().explain(copy_and_count.untyped(), {.range = items}, x.each(), y.each(), count);
    first->launches_to_live = 3;
    const Event event = context().submit(copy_and_count, items, x.each(), y.each(), count);
    EXPECT_THAT(y.read(), Each(1));
    EXPECT_EQ(count.read()[0], items);
    EXPECT_TRUE(first->lost);
    EXPECT_NEAR(share_on(event, "model1"), 1, 1e-9);
}

TEST_F(Slices, AnUpdateIsNeverAppliedTwice) {
    std::vector<int> values(items, 1);
    const Buffer x(context(), values);
    context().explain(increment.untyped(), {.range = items}, x.each());
    first->launches_to_live = 0;
    context().submit(increment, items, x.each());
    EXPECT_THAT(x.read(), Each(2));
    EXPECT_TRUE(first->lost);
}

TEST_F(Slices, FailWhenALostDeviceHeldTheirOnlyInputs) {
    const Buffer<int> x(context(), items);
    context().explain(increment.untyped(), {.range = items}, x.each());
    context().submit(increment, on("model0", items), x.each()).wait();
    first->launches_to_live = 0;
    EXPECT_THAT([&] { context().submit(increment, items, x.each()).wait(); }, fails_with(ENODEV));
}

TEST_F(Slices, AKernelsOwnFailureIsNotRunAgain) {
    const Buffer<int> x(context(), items);
    std::atomic<int> failures = 0;
    const auto picky = cpu_kernel("picky", [&](Item i, InOut<int>) {
        if (i == items / 2) {
            ++failures;
            throw Error(ERANGE, "no");
        }
    });
    EXPECT_THAT([&] { run(picky.untyped(), {.range = items}, x.each()).wait(); },
                fails_with(ERANGE));
    EXPECT_EQ(failures, 1);
}

TEST_F(Slices, BuiltInsAreSharedToo) {
    constexpr std::size_t n = 300;
    auto image = random_values<float>(n * n, 1);
    auto filter = random_values<float>(15, 2);
    const Buffer in(context(), image, n, n);
    const Buffer taps(context(), filter, 5, 3);
    const Buffer<float> shared(context(), n, n);
    const Buffer<float> whole(context(), n, n);
    EXPECT_TRUE(is_shared(run(AnyKernel::builtin("conv2d"), {}, in, taps, shared)));
    conv2d(context(), in, taps, whole, on("model0"));
    EXPECT_THAT(contents(shared), testing::Pointwise(testing::FloatNear(1e-5), contents(whole)));
}

/// It uses all that a slice must hide: ids, sizes, local memory and a halo.
constexpr const char *telling_source = R"(
kernel void telling(global const uint *in, global uint *out, int pitch, int rows) {
    local uint shared[256];
    size_t me = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    int row = get_global_id(2) * get_global_size(1) + get_global_id(1);
    int col = get_global_id(0);
    uint value = in[max(row - 1, 0) * pitch + col] + 3 * in[min(row + 1, rows - 1) * pitch + max(col - 1, 0)];
    for (int dim = 0; dim < 3; ++dim)
        value = value * 31 + get_group_id(dim) + 7 * get_global_size(dim) + 11 * get_num_groups(dim);
    shared[me] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[row * pitch + col] += value ^ shared[0];
})";

int Slices::compare_splits_with_serial_runs() {
    first->takes_source = second->takes_source = true;
    const auto telling = AnyKernel::opencl("telling", telling_source);
    std::mt19937 random(3); // NOLINT(*-random-generator-seed)
    int shared = 0;
    for (unsigned round = 0; round < 6; ++round) {
        const auto size = [&](std::uint64_t group, unsigned most) {
            return group * (most / 2 + (random() % most));
        };
        const std::array<Job, 3> jobs{
            {{.range = size(24, 9000), .group = 24},
             {.range = {size(8, 40), size(3, 200)}, .group = {8, 3}},
             {.range = {size(4, 10), size(3, 10), size(2, 100)}, .group = {4, 3, 2}}}};
        Job job = jobs.at(round % 3);
        const auto [x, y, z] = job.range.sizes;
        const std::uint64_t rows = std::max<std::uint64_t>(y, 1) * std::max<std::uint64_t>(z, 1);
        const auto row_axis = [&](std::uint32_t halo) {
            const std::array axes{all, along(HET_Y, 1, halo), along(HET_Z, y, halo)};
            return axes.at(round % 3);
        };
        auto inputs = random_values<Word>((rows + 2) * (x + 5), round);
        auto outputs = random_values<Word>(inputs.size(), round + 100);
        auto serial = outputs;
        const Buffer in(context(), inputs, rows + 2, x + 5);
        const auto apply = [&](std::vector<Word> &memory, bool divisible) {
            const Buffer out(context(), memory, rows + 2, x + 5);
            const auto written = out.tile(2, 1, rows, x);
            return run(telling, job,
                       in.tile(1, 3, rows, x).touching(row_axis(1), along(HET_X, 1, 1)),
                       divisible ? written.touching(row_axis(0), along(HET_X)) : written,
                       static_cast<int>(x + 5), static_cast<int>(rows));
        };
        shared += is_shared(apply(outputs, true)) ? 1 : 0;
        job.device = context().devices().front();
        apply(serial, false);
        EXPECT_TRUE(outputs == serial) << "round " << round;
    }
    return shared;
}

TEST_F(Slices, AnySplitOfASourceKernelEqualsTheSerialResult) {
    EXPECT_EQ(compare_splits_with_serial_runs(), 6);
}

/// The cores' real speed decides how often these are shared, so only the results are checked.
TEST_F(Slices, SoDoesOneWithTheHostsCores) {
    rig.engines = {"cpu", "opencl"};
    first->seconds_per_item = 1e-9;
    second->seconds_per_item = 2e-9;
    compare_splits_with_serial_runs();
}

TEST_F(Slices, AGroupSizeThatIsLeftOpenIsLearned) {
    rig.engines = {"opencl"};
    first->takes_source = true;
    first->seconds_per_item = 1e-3;
    first->best_group = 64;
    const auto mark =
        AnyKernel::opencl("mark", "kernel void mark(global int *x) { ++x[get_global_id(0)]; }");
    const Buffer<int> x(context(), 1000);
    int runs = 0;
    for (int in_a_row = 0; in_a_row < 20 && runs < 200'000; ++runs) {
        const double seconds =
            context().submit(mark, on("model0", 1000), x.each()).shares().at(0).seconds;
        in_a_row = seconds < 0.75 ? in_a_row + 1 : 0;
    }
    EXPECT_LT(runs, 200'000);
    EXPECT_THAT(x.read(), Each(runs));
}

} // namespace
} // namespace het::test
