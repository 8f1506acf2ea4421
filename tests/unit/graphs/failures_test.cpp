// SPDX-License-Identifier: MIT
// A failure reaches its waiter, and cancels only what depends on it.
#include "examples/cholesky.hpp"
#include "unit/graphs/rig.hpp"

namespace het::test {
namespace {

class Failure : public GraphTest {
protected:
    static constexpr std::size_t n = 32, side = 8;

    Failure() {
        first->fuses = true;
        start_measured();
    }

    /// The lower triangle of L L', for the L that is all ones.
    static void fill(Buffer<double> &a) {
        const auto elements = a.write();
        for (std::size_t index = 0; index < n * n; ++index) {
            elements[index] = index % n <= index / n ? static_cast<double>(1 + (index % n)) : 0;
        }
    }
    /// Makes the third diagonal tile indefinite.
    static void spoil(Buffer<double> &a) { a.update()[((2 * side) + 3) * (n + 1)] = -1; }

    static void expect_factored_up_to_the_third_tile(const Buffer<double> &a) {
        const het_rect sound{0, 0, n, 2 * side};
        ASSERT_EQ(het_buffer_acquire(a.get(), &sound, HET_READ), 0) << het_last_error();
        EXPECT_EQ(static_cast<double *>(het_buffer_data(a.get()))[((n - 1) * n) + side], 1);
        EXPECT_THAT([&] { a.read(); }, fails_with(EDOM));
    }

    /// A host function that passes a number on, unless it is negative.
    Kernel<In<int>, Out<int>> vet = cpu_kernel("vet", [](Item, In<int> from, Out<int> to) {
        if (from[0] < 0) {
            throw std::invalid_argument("a negative number");
        }
        to[0] = from[0];
    });
};

TEST_F(Failure, OfAHostFunctionCancelsOnlyItsDependants) {
    Buffer<int> input(context(), 1);
    const Buffer<int> vetted(context(), 1);
    const Buffer<int> outputs(context(), 2);
    for (int job = 0; job < 200; ++job) { // so that it is known to be tiny
        context().submit(vet, {}, input, vetted);
    }
    for (const char *where : everywhere) {
        SCOPED_TRACE(where);
        input.write()[0] = -1;
        const Event root = context().submit(vet, on("cpu0"), input, vetted);
        const Event reader = context().submit(copy, on(where), vetted, outputs.tile(0, 0, 1, 1));
        const Event follower = context().submit(vet, {.after = {root.get()}}, input, vetted);
        const Event bystander = context().submit(copy, on(where), input, outputs.tile(0, 1, 1, 1));
        EXPECT_THAT([&] { root.wait(); }, fails_with(EIO, "a negative number"));
        EXPECT_THAT([&] { reader.wait(); }, fails_with(ECANCELED, "a negative number"));
        EXPECT_EQ(result_of(follower), ECANCELED);
        EXPECT_EQ(result_of(bystander), 0);
        EXPECT_THAT([&] { context().wait(); }, fails_with(EIO, "a negative number"));
    }
}

TEST_F(Failure, OfAHostFunctionSpoilsOnlyThatReplay) {
    Buffer<int> input(context(), 1);
    const Buffer<int> vetted(context(), 1);
    const Buffer<int> output(context(), 1);
    const Buffer<int> replays(context(), 1);
    const Graph graph(context(), [&] {
        context().submit(vet, on("cpu0"), input, vetted);
        context().submit(increment, on("model0"), replays);
        context().submit(copy, on("model0"), vetted, output);
        context().submit(increment, on("model0"), output);
        context().submit(increment, on("model0"), replays);
    });
    int count = 0;
    for (const int number : {1, 2, 3, -1, 4, -1, -1, 5}) {
        input.write()[0] = number;
        const Event event = graph.replay();
        if (number < 0) {
            EXPECT_THAT([&] { event.wait(); }, fails_with(EIO, "a negative number"));
            EXPECT_THAT([&] { output.read(); }, fails_with(EIO, "a negative number"));
        } else {
            EXPECT_EQ(result_of(event), 0);
            EXPECT_EQ(output.read()[0], number + 1);
        }
        EXPECT_EQ(replays.read()[0], count += 2);
    }
}

TEST_F(Failure, OfAnIndefiniteTileCancelsOnlyLaterRounds) {
    for (const char *where : everywhere) {
        SCOPED_TRACE(where);
        Buffer<double> a(context(), n, n);
        fill(a);
        spoil(a);
        cholesky::Tiled<double> tiled(context(), a, side, on(where));
        tiled.factor();
        int failure = EDOM; // a round starts with its diagonal tile
        for (const cholesky::Step &step : tiled.steps()) {
            EXPECT_EQ(result_of(step.event),
                      step.row < 2 * side ? 0 : std::exchange(failure, ECANCELED));
        }
        expect_factored_up_to_the_third_tile(a);
    }
}

TEST_F(Failure, OfAnIndefiniteTileSpoilsOnlyThatReplay) {
    for (const char *where : everywhere) {
        SCOPED_TRACE(where);
        Buffer<double> a(context(), n, n);
        const Graph graph(context(),
                          [&] { cholesky::Tiled<double>(context(), a, side, on(where)).factor(); });
        for (const bool spoiled : {false, false, false, true, false}) {
            fill(a);
            if (spoiled) {
                spoil(a);
                EXPECT_THAT([&] { graph.replay().wait(); }, fails_with(EDOM, "positive definite"));
                expect_factored_up_to_the_third_tile(a);
            } else {
                graph.replay().wait();
                EXPECT_EQ(std::ranges::count(a.read(), 1), n * (n + 1) / 2);
            }
        }
    }
}

TEST_F(Failure, ReachesAReplayThatComesAfterIt) {
    Buffer<int> input(context(), 1);
    const Buffer<int> vetted(context(), 1);
    const Buffer<int> x(context(), 1);
    const Graph graph(context(), [&] { context().submit(copy, on("model0"), input, x); });
    input.write()[0] = -1;
    const Event root = context().submit(vet, {}, input, vetted);
    EXPECT_EQ(result_of(graph.replay({}, {root.get()})), ECANCELED);
    EXPECT_EQ(result_of(graph.replay({{input, vetted}})), ECANCELED);
    EXPECT_EQ(result_of(graph.replay()), 0);
    EXPECT_EQ(x.read()[0], -1);
}

TEST_F(Failure, StaysOnElementsThatTheHostWasRefused) {
    Buffer<int> input(context(), 1);
    Buffer<int> vetted(context(), 2);
    input.write()[0] = -1;
    context().submit(vet, {}, input, vetted.tile(0, 0, 1, 1));
    EXPECT_THAT([&] { vetted.update(); }, fails_with(EIO));
    EXPECT_THAT([&] { vetted.read(); }, fails_with(EIO));
    EXPECT_EQ(result_of(context().submit(copy, {}, vetted.tile(0, 0, 1, 1), input)), ECANCELED);
    EXPECT_EQ(result_of(context().submit(copy, {}, vetted.tile(0, 1, 1, 1), input)), 0);
}

TEST_F(Failure, ReachesAnAcquisitionThatDoesNotWait) {
    Buffer<int> input(context(), 1);
    const Buffer<int> vetted(context(), 1);
    input.write()[0] = -1;
    context().submit(vet, on("model1"), input, vetted);
    EXPECT_THAT([&] { vetted.fetch().wait(); }, testing::Throws<Error>(testing::Property(
                                                    &Error::what, testing::HasSubstr("negative"))));
}

} // namespace
} // namespace het::test
