// SPDX-License-Identifier: MIT
// The classes that turn a placement into commands, and follow those to their end.
#include "exec/fused_launch.hpp"
#include "unit/exec/fixture.hpp"

namespace het::core {
namespace {

using CommandGraphTest = Composed;

TEST_F(CommandGraphTest, StartsALaunchBehindTheFenceOfItsIssuedUpload) {
    const auto launch = place(enter(add_one(data)), device());
    Command &upload = take_pushed();
    EXPECT_EQ(launch->state, Command::waiting);

    const auto fence = upload.issue(*device().arena.device);
    commands.issued(upload, fence);
    advance();
    EXPECT_EQ(launch->state, Command::started);
    EXPECT_EQ(launch->after, std::vector{fence});
    commands.ran(upload, {.elapsed = fence->wait({})});
}

TEST_F(CommandGraphTest, SkipsALaunchWhoseUploadFindsTheDeviceLost) {
    Job &job = enter(add_one(data));
    const auto launch = place(job, device());
    commands.ran(take_pushed(), {.error = to_failure({ENODEV, "lost"})});
    advance();
    EXPECT_TRUE(job.done());
    EXPECT_EQ(code_of(launch->outcome.error), ENODEV);
    EXPECT_EQ(code_of(job.failure), ENODEV);
    EXPECT_EQ(code_of(device().broken), ENODEV);
    EXPECT_EQ(observer.lines, Lines{"model0 upload 256 failed"});
    EXPECT_EQ(loads[1].count(), 0U);
}

using CommandBuilderTest = Composed;

TEST_F(CommandBuilderTest, CopiesOnlyWhatAMemoryLacks) {
    EXPECT_EQ(run(add_one(data, 16), device()), (Lines{"model0 upload 64", "model0 launch"}));
    EXPECT_EQ(run(add_one(data), device()), (Lines{"model0 upload 192", "model0 launch"}));
    EXPECT_EQ(run(add_one(data, 16), second_device()),
              (Lines{"model0 download 64", "model1 upload 64", "model1 launch"}));
    Ints expected = ascending(1);
    std::iota(expected.begin(), expected.begin() + 16, 3);
    EXPECT_EQ(read(data), expected);
}

TEST_F(CommandBuilderTest, ReleasesSuccessorsEarlyOnlyBehindADiscreteDevice) {
    run(add_one(data), device()); // so that the next launch isn't tentative
    Job &first = enter(add_one(data));
    Job &second = enter(add_one(data));
    Job &third = enter(add_one(data));
    place(first, device());
    ASSERT_EQ(jobs.ready, Jobs{&second});
    place(second, cores());
    EXPECT_EQ(third.state, JobState::blocked);
    drain();
    EXPECT_EQ(jobs.ready, Jobs{&third});
    EXPECT_EQ(on_host(*data), ascending(3));
}

using ResidencyTest = Composed;

TEST_F(ResidencyTest, WritesBackTheBlockThatWasUsedLongestAgoBeforeItsRoomIsTaken) {
    model->memory_bytes = device().arena.capacity = device().arena.limit = 2 * length * sizeof(int);
    const auto stale = buffer_of(ascending(100));
    for (const auto &buffer : {data, stale, data}) {
        run(add_one(buffer), device());
    }
    EXPECT_EQ(run(add_one(buffer_of(ascending(0))), device()),
              (Lines{"model0 download 256", "model0 upload 256", "model0 launch"}));
    EXPECT_EQ(on_host(*stale), ascending(101));
    EXPECT_EQ(on_host(*data), ascending(0));
}

TEST_F(ResidencyTest, FailsALaunchThatCannotFit) {
    device().arena.capacity = device().arena.limit = (length * sizeof(int)) - 1;
    Job &job = enter(add_one(data));
    place(job, device());
    EXPECT_EQ(code_of(job.failure), ENOMEM);
    EXPECT_FALSE(job.invalidates_outputs);
}

using TentativeLaunchTest = Composed;

TEST_F(TentativeLaunchTest, KeepsTheJobUnplacedUntilTheDeviceHasAcceptedItsKind) {
    for (const JobState state : {JobState::ready, JobState::released}) {
        Job &job = enter(add_one(data));
        place(job, device());
        EXPECT_EQ(job.state, state);
        drain();
    }
}

TEST_F(TentativeLaunchTest, GivesARefusedJobBackWithItsInputsIntact) {
    model->has_no_room_to_launch = true;
    Job &job = enter(add_one(data));
    const auto launch = place(job, device());
    drain();
    EXPECT_TRUE(launch->taken_back);
    ASSERT_EQ(jobs.ready, Jobs{&job});
    EXPECT_EQ(job.detail->refusals.at(0).backend, device().id);

    place(job, cores());
    drain();
    EXPECT_EQ(code_of(job.failure), 0);
    EXPECT_EQ(read(data), ascending(1));
}

using LauncherTest = Composed;

TEST_F(LauncherTest, DescribesTheLaunchAndLetsNoneBeQuietInATrace) {
    for (const bool traced : {false, true}) {
        Job &job = enter(add_one(data));
        Launcher::Target target = target_of(job, cores());
        target.slice = job.detail->part({0, length / 4});
        target.quiet = true;
        const auto launch = Launcher({jobs, commands, builder, residency}, false, traced)
                                .launch(job, placement_on(cores()), target, now);
        EXPECT_EQ(launch->quiet, !traced);
        EXPECT_EQ(launch->fraction, 0.25);
        EXPECT_EQ(job.detail->launch, launch);
        EXPECT_GE(job.detail->expected_finish, now + std::chrono::seconds(1));
        builder.seal(job);
        drain();
    }
}

/// Sums `data` into `total`, in slices.
class SplitExecutorTest : public Composed {
protected:
    SplitExecutorTest() { splits.begin(job, split); }

    JobDesc sum() {
        const auto kernel = kernel_of("sum", 2, [](het_call &call) {
            const int *const terms = static_cast<int *>(call.args[0].data);
            *static_cast<int *>(call.args[1].data) +=
                std::accumulate(terms + call.begin[0], terms + call.end[0], 0);
        });
        Arg reduced = by_item(total, HET_REDUCE_SUM);
        reduced.footprint = {};
        return make_desc(kernel, {by_item(data, HET_READ), reduced}, {1, {length}});
    }

    void run_slice(DeviceBackend &backend, policy::GroupRange part) {
        Launcher::Target target = target_of(job, backend);
        target.slice = job.detail->part(part);
        split.in_flight[backend.processor->index] = {1, part.size()};
        splits.launch(split, placement_on(backend), target, part, false, now);
        drain();
        splits.collect(now);
    }

    int result() {
        splits.end(split, now);
        drain();
        EXPECT_TRUE(job.done());
        EXPECT_EQ(code_of(job.failure), 0);
        return on_host(*total).front();
    }

    const std::shared_ptr<StoredBuffer> total = buffer_of({10'000});
    Job &job = enter(sum());
    const Pricing pricing{topology};
    SplitExecutor splits{launcher, builder, pricing};
    sched::Split split{.groups = length, .unassigned = {}};
};

TEST_F(SplitExecutorTest, FoldsEachBackendsPartialResultAtTheEnd) {
    run_slice(device(), {0, 16});
    run_slice(cores(), {16, length});
    EXPECT_EQ(split.in_flight.at(1).slices, 0U);
    EXPECT_EQ(on_host(*total).front(), 10'000);
    EXPECT_EQ(result(), 12'016);
}

TEST_F(SplitExecutorTest, GivesBackAllSlicesWhoseResultsALostDeviceHeld) {
    run_slice(device(), {0, 16});
    model->lost = true;
    run_slice(device(), {16, 32});
    ASSERT_EQ(split.unassigned.size(), 2U);
    for (const policy::GroupRange part : std::exchange(split.unassigned, {})) {
        run_slice(cores(), part);
    }
    run_slice(cores(), {32, length});
    EXPECT_EQ(result(), 12'016);
}

using AccountingTest = Composed;

TEST_F(AccountingTest, ChargesACopyToWhereItsJobRunsAndLearnsOnlyFromSuccess) {
    Job &job = enter(add_one(data));
    KernelOnBackend *const kernel = target_of(job, cores()).kernel;
    const Outcome failed{.elapsed = Seconds(9), .error = to_failure({EIO, "failed"})};
    const Outcome good{.elapsed = Seconds(2), .occupancy = 0.5};
    accounting.record({job, cores(), failed, Seconds(9), Command::launch, false, kernel});
    EXPECT_FALSE(kernel->model.timed());
    accounting.record({job, cores(), good, Seconds(2), Command::launch, false, kernel});
    accounting.record({.job = job,
                       .backend = device(),
                       .outcome = good,
                       .time = Seconds(3),
                       .kind = Command::download,
                       .on_behalf_of = &cores(),
                       .bytes = 100});
    EXPECT_TRUE(kernel->model.timed());
    EXPECT_EQ(template_of(job).core_time.seconds(), 4); // two seconds on two of the four cores
    EXPECT_EQ(observer.lines, (Lines{"cpu0 launch failed", "cpu0 launch", "model0 download 100"}));
    builder.seal(job);

    ASSERT_EQ(job.shares->size(), 1U);
    const Share &share = job.shares->front();
    EXPECT_EQ(
        std::tuple(share.backend, share.run.count(), share.transfer.count(), share.bytes_moved),
        std::tuple(cores().id, 2.0, 3.0, 100U));
}

using FusedLaunchTest = Composed;

TEST_F(FusedLaunchTest, CombinesUsesAndGivesItsMembersTheBuffersThatItHas) {
    const auto kernel = add_one(data).kernel;
    const auto program = device().device->compile(*kernel, {1, 1, 1});
    const JobDesc reads_all = make_desc(kernel, {by_item(data, HET_READ)}, {1, {length}});
    const JobDesc writes_some = make_desc(kernel, {by_item(data, HET_WRITE)}, {1, {16}});
    JobDesc desc =
        FusedLaunch::fuse({{{&reads_all, program.get()}, {&writes_some, program.get()}}});
    ASSERT_EQ(desc.args.size(), 3U); // the buffer, and its two parts
    EXPECT_EQ(std::pair(desc.args[1].view, desc.args[1].use),
              std::pair(Rect{0, 0, 1, 16}, HET_UPDATE));
    EXPECT_EQ(std::pair(desc.args[2].view, desc.args[2].use),
              std::pair(Rect{0, 16, 1, 48}, HET_READ));

    desc.args[0].buffer = buffer_of(ascending(0));
    EXPECT_EQ(desc.fused->members(desc.args).at(1).args[0].buffer, desc.args[0].buffer);
}

TEST_F(FusedLaunchTest, CapturesOnceForEachSetOfBlocks) {
    const JobDesc step = add_one(data);
    const auto program = device().device->compile(*step.kernel, step.slice.group);
    JobDesc desc = FusedLaunch::fuse({{{&step, program.get()}, {&step, program.get()}}});
    const auto other = buffer_of(ascending(100));
    for (const auto &buffer : {data, other, data}) {
        for (Arg &arg : desc.args) {
            arg.buffer = buffer;
        }
        run(desc, device());
    }
    EXPECT_EQ(model->captures, 2U);
    EXPECT_EQ(read(data), ascending(4));
    EXPECT_EQ(read(other), ascending(102));
}

} // namespace
} // namespace het::core
