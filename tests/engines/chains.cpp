// SPDX-License-Identifier: MIT
// Long chains of tiny jobs, most of which an engine may launch without a fence, and their replay.
#include "engines/fixture.hpp"
#include "engines/functors.hpp"

#include <cmath>

namespace het::test {
namespace {

using testing::Each;

constexpr std::size_t items = 64;

/// state = 3 * state + term, which shows the order of jobs.
using Step = Kernel<std::uint32_t, InOut<std::uint32_t>>;

Step source_step() {
    return Step::opencl("step3", R"(kernel void step3(uint term, global uint *state) {
        state[get_global_id(0)] = 3 * state[get_global_id(0)] + term;
    })");
}

std::uint32_t after_steps(std::uint32_t state, std::uint32_t first, std::uint32_t last) {
    for (auto term = first; term < last; ++term) {
        state = (3 * state) + term;
    }
    return state;
}

void submit_steps(Context &context, const Step &step, Job job, const Buffer<std::uint32_t> &state,
                  std::uint32_t first, std::uint32_t last) {
    job.range = items;
    for (auto term = first; term < last; ++term) {
        context.submit(step, job, term, state.each());
    }
}

void check_chain(Context &context, const Step &step, const Job &job) {
    Buffer<std::uint32_t> state(context, items);
    submit_steps(context, step, job, state, 0, 2000);
    EXPECT_THAT(state.read(), Each(after_steps(0, 0, 2000)));
    std::ranges::fill(state.write(), 5);
    submit_steps(context, step, job, state, 7, 500);
    EXPECT_THAT(state.read(), Each(after_steps(5, 7, 500)));
}

TEST_P(SourceEngine, ALongChainKeepsItsOrder) { check_chain(context(), source_step(), here()); }
TEST_P(NativeEngine, ALongChainKeepsItsOrder) { check_chain(context(), step_kernel(), here()); }

TEST_P(SourceEngine, ALongChainOfUnlikeJobsKeepsItsOrderAndArguments) {
    const Step triple = source_step();
    const Step mix = Step::opencl("mix_in", R"(kernel void mix_in(uint term, global uint *state) {
        state[get_global_id(0)] ^= term;
    })");
    const std::array states{Buffer<std::uint32_t>(context(), items),
                            Buffer<std::uint32_t>(context(), 2 * items)};
    std::array<std::uint32_t, 2> wanted{};
    for (std::uint32_t term = 0; term < 3000; ++term) {
        const std::size_t which = term % 5 / 3;
        const bool triples = term % 7 < 4;
        context().submit(triples ? triple : mix, here({.range = states.at(which).size()}), term,
                         states.at(which).each());
        wanted.at(which) =
            triples ? after_steps(wanted.at(which), term, term + 1) : wanted.at(which) ^ term;
    }
    EXPECT_THAT(states[0].read(), Each(wanted[0]));
    EXPECT_THAT(states[1].read(), Each(wanted[1]));
}

TEST_P(Engine, EachJobOfALongChainFinishesWithoutALaterOne) {
    std::vector<float> ones(items, 1);
    const Buffer x(context(), ones);
    const Buffer<float> y(context(), items);
    std::vector<Event> events;
    for (int job = 1; job <= 600; ++job) {
        events.push_back(axpy(context(), 1, x, y, here()));
        if (job % 97 == 0) {
            ASSERT_TRUE(events.back().wait_for(std::chrono::minutes(1)));
        }
    }
    EXPECT_THAT(y.read(), Each(600));
    for (const Event &event : events) {
        ASSERT_EQ(event.shares().size(), 1U);
    }
}

TEST_P(Engine, AFailureInALongChainCancelsWhatFollowsIt) {
    std::vector<float> one(1, 1);
    const Buffer x(context(), one);
    const Buffer<float> y(context(), 1);
    std::vector<Event> events;
    for (int job = 0; job < 300; ++job) {
        events.push_back(axpy(context(), -1, x, y, here()));
        if (job == 200) {
            events.back() = potrf(context(), y, here());
        }
    }
    for (std::size_t job = 0; job < events.size(); ++job) {
        const int wanted = job == 200 ? -EDOM : -ECANCELED;
        ASSERT_EQ(het_event_wait(events[job].get()), job < 200 ? 0 : wanted) << job;
    }
}

void check_replays(Context &context, const Step &step, const Job &job, bool fuses) {
    constexpr std::uint32_t jobs = 40;
    Buffer<std::uint32_t> state(context, items);
    const Graph graph(context, [&] { submit_steps(context, step, job, state, 0, jobs); });
    EXPECT_THAT(state.read(), Each(0));
    for (std::uint32_t round = 1; round <= 4; ++round) {
        std::ranges::fill(state.write(), round);
        graph.replay();
        submit_steps(context, step, job, state, 9, 10);
        graph.replay().wait();
        EXPECT_THAT(state.read(),
                    Each(after_steps(after_steps(after_steps(round, 0, jobs), 9, 10), 0, jobs)));
        EXPECT_EQ(graph.info().jobs, jobs);
        EXPECT_EQ(graph.info().launches, fuses ? 1 : jobs) << "round " << round;
    }
}

TEST_P(SourceEngine, AReplayedChainEqualsTheSubmittedOne) {
    check_replays(context(), source_step(), here(), is("cuda"));
}
TEST_P(NativeEngine, AReplayedChainEqualsTheSubmittedOne) {
    check_replays(context(), step_kernel(), here(), is("cuda"));
}

/// A layer whose results are exact: y = 2 w x + x with w all ones, and its sum.
struct Layer {
    static constexpr std::size_t n = 8;

    explicit Layer(Context &context) : x(context, n, n), y(context, n, n), sum(context, 1) {}

    Buffer<float> x, y, sum;
};

TEST_P(Engine, ReplaysOfBuiltInsFollowTheirSwaps) {
    constexpr std::size_t n = Layer::n;
    std::vector<float> ones(n * n, 1);
    const Buffer w(context(), ones, n, n);
    std::array layers{Layer(context()), Layer(context())};
    const Layer &recorded = layers[0];
    const Graph graph(context(), [&] {
        gemm(context(), w, recorded.x, recorded.y, {.alpha = 2}, here());
        axpy(context(), 1, recorded.x, recorded.y, here());
        reduce(context(), recorded.y, recorded.sum, HET_SUM, here());
    });
    std::array<float, 2> inputs{};
    float input = 0;
    for (const std::size_t which : {0, 0, 0, 1, 1, 1, 0, 1}) {
        Layer &layer = layers.at(which);
        std::ranges::fill(layer.x.write(), inputs.at(which) = ++input);
        graph.replay(which == 0 ? std::vector<Swap>()
                                : std::vector<Swap>{{recorded.x, layer.x},
                                                    {recorded.y, layer.y},
                                                    {recorded.sum, layer.sum}});
        for (std::size_t each = 0; each < layers.size(); ++each) {
            EXPECT_THAT(layers.at(each).y.read(), Each(((2 * n) + 1) * inputs.at(each))) << input;
            EXPECT_EQ(layers.at(each).sum.read()[0], n * n * ((2 * n) + 1) * inputs.at(each))
                << input;
        }
    }
    EXPECT_EQ(graph.info().launches, is("cuda") ? 1U : 3U);
}

TEST_P(Engine, EachReplayOfPotrfHasItsOwnVerdict) {
    Buffer<float> x(context(), 1);
    Buffer<float> a(context(), 1);
    const Graph graph(context(), [&] {
        axpy(context(), 1, x, a, here());
        axpy(context(), 1, x, a, here());
        potrf(context(), a, here());
    });
    for (const float half : {8.0F, 2.0F, -1.0F, 18.0F}) {
        x.write()[0] = half;
        a.write()[0] = 0;
        const Event event = graph.replay();
        if (half < 0) {
            EXPECT_THAT([&] { event.wait(); }, fails_with(EDOM, "positive definite"));
        } else {
            EXPECT_FLOAT_EQ(a.read()[0], std::sqrt(2 * half));
        }
    }
}

TEST_P(NativeEngine, ACallbackThatCannotBeCapturedIsStillReplayed) {
    const Step step = step_kernel();
    const Buffer<std::uint32_t> state(context(), items);
    const Graph graph(context(), [&] {
        submit_steps(context(), step, here(), state, 0, 5);
        context().submit(round_trip_kernel(), here({.range = 1}), state);
        submit_steps(context(), step, here(), state, 5, 10);
    });
    std::uint32_t wanted = 0;
    for (int round = 0; round < 4; ++round) {
        graph.replay().wait();
        wanted = after_steps(after_steps(wanted, 0, 5) + 1, 5, 10);
        EXPECT_EQ(state.read()[0], wanted);
    }
}

TEST_P(NativeEngine, PartsOfACudaSourceKeepTheirPlaceInAndBetweenReplays) {
    if (!is("cuda")) {
        GTEST_SKIP() << "only the cuda engine takes CUDA source";
    }
    const auto mark =
        Kernel<InOut<std::uint32_t>>::cuda("mark", R"(__global__ void mark(unsigned *out) {
        out[blockIdx.x * blockDim.x + threadIdx.x] += 10 * gridDim.x + blockIdx.x;
    })");
    constexpr std::size_t block = 32;
    const Buffer<std::uint32_t> out(context(), 4 * block);
    const auto submit = [&](std::size_t first, std::size_t last) {
        context().submit(mark,
                         here({.range = 4 * block,
                               .group = block,
                               .part_begin = first * block,
                               .part_end = last * block}),
                         out);
    };
    const Graph graph(context(), [&] {
        submit(0, 4);
        submit(1, 3);
    });
    constexpr std::uint32_t rounds = 4;
    for (std::uint32_t round = 0; round < rounds; ++round) {
        graph.replay();
        submit(1, 3);
        graph.replay();
        submit(0, 4);
        submit(3, 4);
    }
    constexpr std::array<std::size_t, 4> visits{3, 6, 6, 4};
    const auto values = out.read();
    for (std::size_t index = 0; index < values.size(); ++index) {
        ASSERT_EQ(values[index], rounds * visits.at(index / block) * (40 + (index / block)))
            << index;
    }
    EXPECT_EQ(graph.info().launches, 1U);
}

} // namespace
} // namespace het::test
