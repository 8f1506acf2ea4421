// SPDX-License-Identifier: MIT
// Seeded random graphs equal their serial run, however little memory the devices have.
#include "unit/graphs/rig.hpp"
#include "unit/graphs/world.hpp"

#include <numeric>

namespace het::test {
namespace {

struct Machine {
    const char *name;
    std::uint64_t device_bytes; ///< all that a device has
    std::uint64_t cap_bytes;    ///< all that the context may use of it
    bool peers, fuses;
    unsigned cpu_threads;

    friend std::ostream &operator<<(std::ostream &out, const Machine &machine) {
        return out << machine.name;
    }
};

constexpr std::uint64_t plenty = 1U << 30U;
constexpr std::uint64_t tight = World::tight_bytes;

class Random : public GraphTestWith<Machine> {
protected:
    Random() {
        for (const auto &model : {first, second}) {
            model->memory_bytes = GetParam().device_bytes;
            model->has_peers = GetParam().peers;
            model->fuses = GetParam().fuses;
        }
        rig.device_memory_bytes = GetParam().cap_bytes;
        rig.cpu_threads = GetParam().cpu_threads;
        start_measured();
    }

    /// --gtest_shuffle moves on to other seeds, and --gtest_random_seed then repeats them.
    void for_each_seed(unsigned seeds, void (*body)(Context &, World &)) {
#ifdef __SANITIZE_THREAD__
        seeds = (seeds + 1) / 2; // races follow the timing more than the seed
#endif
        const auto base = static_cast<unsigned>(
            GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 100 : 0);
        for (unsigned seed = base; seed < base + seeds && !HasFailure(); ++seed) {
            SCOPED_TRACE("seed " + std::to_string(seed));
            World world(context(), seed);
            body(context(), world);
            world.expect_serial_result();
        }
        EXPECT_GT(first->launches, 0U);
        EXPECT_GT(second->launches, 0U);
    }
};

void run_live(Context &context, World &world) {
    for (int count = 0; count < 200; ++count) {
        if (world.draw(10) == 0) {
            world.visit(world.draw(2) == 0);
        }
        const Step step = world.draw_step();
        world.submit(step);
        world.apply(step);
    }
    EXPECT_EQ(het_context_wait(context.get()), 0) << het_last_error();
}

/// Mostly tiny CPU jobs. One in `failing` of those throws.
std::vector<Step> draw_mixture(World &world, std::size_t count, std::size_t failing) {
    std::vector<Step> steps;
    while (steps.size() < count) {
        Step &step =
            steps.emplace_back(world.draw(8) == 0 ? world.draw_step() : world.draw_tiny_step());
        if (failing > 0 && step.kind >= Step::tiny && world.draw(failing) == 0) {
            step.salt = 0;
        }
    }
    return steps;
}

void refill_all(World &world) {
    for (std::size_t index = 0; index < 2 * World::used; ++index) {
        world.refill(index);
    }
}

/// Replays on some of the buffers in some order, and returns whether a job should fail.
bool replay_swapped(World &world, const Graph &graph, const std::vector<Step> &steps, bool swap,
                    Event &event) {
    std::array<std::size_t, 2 * World::used> standing_for{};
    std::iota(standing_for.begin(), standing_for.end(), 0);
    std::vector<Swap> swaps;
    for (std::size_t index = 0; swap && index < World::used; ++index) {
        std::swap(standing_for[index],
                  standing_for[index + world.draw(standing_for.size() - index)]);
        swaps.emplace_back(world.buffer(index), world.buffer(standing_for[index]));
    }
    event = graph.replay(swaps);
    bool fails = false;
    for (Step step : steps) {
        step.from.buffer = standing_for[step.from.buffer];
        step.to.buffer = standing_for[step.to.buffer];
        fails |= world.apply(step) != 0;
    }
    return fails;
}

/// Some replays follow each other at once, and some have jobs or the host between them. With
/// `refilled`, none finds what a failed job left before it.
void run_replays(Context &context, World &world, const std::vector<Step> &steps,
                 bool refilled = false) {
    const Graph graph(context, [&] {
        for (const Step &step : steps) {
            world.submit(step);
        }
    });
    std::array<Event, 8> events;
    std::array<bool, events.size()> fails{};
    for (std::size_t round = 0; round < events.size(); ++round) {
        fails.at(round) =
            replay_swapped(world, graph, steps, round >= 3 && world.draw(3) > 0, events.at(round));
        const std::size_t between = refilled ? 0 : world.draw(5);
        if (between == 0) {
            world.expect_serial_result();
            refill_all(world);
        } else if (between == 1) {
            world.visit(false);
        } else if (between == 2) {
            const Step &step = steps[world.draw(steps.size())];
            world.submit(step);
            world.apply(step);
        }
    }
    for (std::size_t round = 0; round < events.size(); ++round) {
        EXPECT_EQ(result_of(events.at(round)) != 0, fails.at(round))
            << "replay " << round << ": " << het_last_error();
    }
    EXPECT_EQ(graph.info().jobs, steps.size());
}

/// Submits the steps, perhaps behind a gate, and tries to cancel `cancels` of them.
void run_burst(Context &context, World &world, const std::vector<Step> &steps, int cancels) {
    std::optional<Gate> gate;
    if (world.draw(2) == 0) {
        world.refill(0); // the gate would be cancelled if it read what a failed job left
        gate.emplace(context, world.buffer(0));
    }
    std::vector<Event> events;
    events.reserve(steps.size());
    for (const Step &step : steps) {
        events.push_back(world.submit(step));
    }
    std::vector<bool> cancelled(steps.size());
    for (int count = 0; count < cancels; ++count) {
        if (count == cancels / 2) {
            gate.reset(); // the rest race with the jobs
        }
        const std::size_t index = world.draw(steps.size());
        cancelled[index] = events[index].cancel() || cancelled[index];
    }
    gate.reset();
    for (std::size_t index = 0; index < steps.size(); ++index) {
        ASSERT_EQ(result_of(events[index]), world.apply(steps[index], cancelled[index]))
            << "job " << index << ": " << het_last_error();
    }
}

TEST_P(Random, JobsAndHostVisits) {
    for_each_seed(6, run_live);
    EXPECT_EQ(first->from_peers + second->from_peers > 0, GetParam().peers);
}

TEST_P(Random, ThreadsWithAGraphEach) {
    Context &shared = context();
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned seed = 0; seed < 4; ++seed) {
        threads.emplace_back([&shared, seed] {
            SCOPED_TRACE("seed " + std::to_string(seed));
            World world(shared, seed);
            run_replays(shared, world, draw_mixture(world, 40, 0));
            run_live(shared, world);
            world.expect_serial_result();
        });
    }
}

TEST_P(Random, Replays) {
    for_each_seed(4, [](Context &context, World &world) {
        std::vector<Step> steps(40);
        std::ranges::generate(steps, [&] { return world.draw_step(); });
        run_replays(context, world, steps);
    });
}

TEST_P(Random, ReplaysOfLongRunsOnOneDevice) {
    for_each_seed(4, [](Context &context, World &world) {
        std::vector<Step> steps(40);
        for (std::size_t index = 0; index < steps.size(); ++index) {
            steps[index] = world.draw_step();
            steps[index].device = context.device(index < 20 ? "model0" : "model1");
        }
        run_replays(context, world, steps);
    });
}

TEST_P(Random, JobsThatFitOnlyInSlices) {
    first->memory_bytes = second->memory_bytes = tight / 4;
    for_each_seed(3, [](Context &context, World &world) {
        std::vector<Step> steps;
        while (steps.size() < 40) {
            if (const Step step = world.draw_step();
                step.kind != Step::mirror && step.kind < Step::tiny) {
                steps.push_back(step);
            }
        }
        run_burst(context, world, steps, 0);
        run_replays(context, world, steps);
    });
}

TEST_P(Random, ReplaysWithFailures) {
    for_each_seed(3, [](Context &context, World &world) {
        // Jobs that run as one are all cancelled by a failure from outside their graph.
        run_replays(context, world, draw_mixture(world, 80, 30), GetParam().fuses);
    });
}

TEST_P(Random, TinyJobsAmongOthers) {
    for_each_seed(2, [](Context &context, World &world) {
        for (int burst = 0; burst < 4; ++burst) {
            run_burst(context, world, draw_mixture(world, 400, 0), 0);
            world.visit(false);
        }
    });
}

TEST_P(Random, TinyJobsWithFailuresAndCancellations) {
    for_each_seed(2, [](Context &context, World &world) {
        for (int burst = 0; burst < 6 && !HasFailure(); ++burst) {
            refill_all(world);
            run_burst(context, world, draw_mixture(world, 200, 100), 4);
            world.expect_serial_result();
        }
    });
}

TEST_F(GraphTest, RandomJobsRunWhileSmallDevicesAreBeingMeasured) {
    first->memory_bytes = second->memory_bytes = tight;
    World world(context(), 1);
    const std::jthread opener([&] {
        for (const char *name : {"model0", "model1"}) {
            EXPECT_NO_THROW(context().device(name).open());
        }
    });
    run_live(context(), world);
    world.expect_serial_result();
}

INSTANTIATE_TEST_SUITE_P(On, Random,
                         testing::Values(Machine{"Roomy", plenty, 0, false, true, 3},
                                         Machine{"RoomyPeers", plenty, 0, true, false, 3},
                                         Machine{"Small", tight, 0, false, false, 3},
                                         Machine{"SmallPeers", tight, 0, true, true, 3},
                                         Machine{"Capped", plenty, 2 * tight, true, true, 1}),
                         testing::PrintToStringParamName());

} // namespace
} // namespace het::test
