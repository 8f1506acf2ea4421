// SPDX-License-Identifier: MIT
// Finding devices, making them ready, and what is known of them from elsewhere.
#include "devices.hpp"
#include "sharing/writer.hpp"

namespace het::core {
namespace {

TEST(Discovery, AddsTheCoresAtOnceAndTheRestOnceWanted) {
    DeviceParts parts({.engines = {"absent"}, .engines_chosen = true});
    EXPECT_EQ(parts.topology.backend_count(), 1U);
    parts.discover();
    EXPECT_EQ(parts.discover().processor->name, "model0");
    EXPECT_EQ(parts.topology.backend_count(), 2U);
    EXPECT_TRUE(parts.topology.left_out.starts_with("\nthe absent engine is left out"));
    EXPECT_EQ('\n' + parts.warning(), parts.topology.left_out);
}

TEST(Discovery, IsSilentOfAnEngineThatNoOneChoseAndFindsNothingOnceCancelled) {
    DeviceParts parts({.engines = {"absent"}});
    parts.discover();
    EXPECT_EQ(parts.warning(), "");
    DeviceParts cancelled;
    cancelled.discovery.cancel();
    EXPECT_EQ(cancelled.discover().processor->name, "cpu0");
}

/// Asks for all that a job lacks on the model, and returns once that has been tried.
Build &prepare_on_model(DeviceParts &parts) {
    const DeviceBackend &device = parts.discover();
    const Job &job = parts.make_job(HET_READ);
    Locked locked(parts.lock);
    parts.finder.find(job);
    const Candidate &candidate = parts.finder.candidates.at(1);
    EXPECT_FALSE(parts.setup.prepare(candidate, *job.detail));
    EXPECT_FALSE(parts.setup.prepare(candidate, *job.detail));
    parts.calibrator.measure_now(candidate.backend());
    locked.wait(
        [&] { return candidate.build->stage == Stage::done && device.calibration == Stage::done; });
    EXPECT_EQ(parts.setup.prepare(candidate, *job.detail), !candidate.build->error);
    return *candidate.build;
}

TEST(DeviceSetup, OpensOnceAndGoesOnWithoutACalibrationThatFails) {
    DeviceParts parts;
    parts.model->tells_free_memory = true;
    parts.model->taken_by_others = parts.model->memory_bytes - 1'000'000;
    EXPECT_TRUE(prepare_on_model(parts).program);
    EXPECT_EQ(parts.queues_started, 1);
    EXPECT_EQ(parts.discover().arena.capacity, 1'000'000U);
    EXPECT_EQ(parts.warning(), "model0 could not be measured: nothing runs");
}

TEST(DeviceSetup, ADeviceThatDoesNotOpenIsNeitherCompiledForNorCalibrated) {
    DeviceParts parts;
    parts.model->fails_to_open = true;
    const Build &build = prepare_on_model(parts);
    EXPECT_TRUE(build.error && build.error == parts.discover().broken && !build.program);
    EXPECT_EQ(parts.warning(), "model0 is left out, as it didn't start: no power");
    EXPECT_EQ(parts.warning(), "");
}

TEST(Calibrator, LeavesTheCoresAloneUntilTheProgramHasNoJobs) {
    DeviceParts parts;
    Locked locked(parts.lock);
    const auto tried = [&] { return parts.cores().calibration == Stage::done; };
    parts.activity = {.submitted = 1, .pending = 1};
    parts.calibrator.measure_when_idle(parts.cores());
    EXPECT_FALSE(locked.wait_for(3 * tuning::idle_before_calibration, tried));
    parts.activity.pending = 0;
    locked.wait(tried);
    EXPECT_EQ(parts.warning(), "cpu0 could not be measured: nothing runs");
}

TEST(DeviceSetup, AFailedBuildCountsAsALackOfMemoryOnlyOnAFullDevice) {
    for (const bool full : {false, true}) {
        DeviceParts parts;
        parts.model->fails_to_compile = parts.model->tells_free_memory = true;
        parts.model->taken_by_others = full ? parts.model->memory_bytes - 1 : 0;
        const Build &build = prepare_on_model(parts);
        EXPECT_TRUE(build.error);
        EXPECT_EQ(build.lacked_memory(), full);
    }
}

TEST(ProfileSync, SavesOnlyAfterLoadingAndKeepsProfilesForDevicesFoundLater) {
    const test::Scratch scratch;
    const RuntimeOptions options{.store = scratch.path() / "profiles.db"};
    {
        DeviceParts first(options);
        first.cores().model.profile.start = 1s;
        first.cores().profile_unsaved = true;
        first.profiles.save();
        EXPECT_FALSE(exists(options.store));
        DeviceBackend &device = first.discover();
        device.model.profile.flops = 123;
        device.profile_unsaved = true;
        first.profiles.save();
    }
    DeviceParts second(options);
    second.profiles.load();
    EXPECT_EQ(second.cores().calibration, Stage::done);
    EXPECT_EQ(second.discover().model.profile.flops, 123);
}

TEST(EnergySources, FitsAModelOnlyToNewReadings) {
    DeviceParts parts;
    Processor &cpu = *parts.cores().processor;
    for (int count = 0; count < 8; ++count) {
        cpu.power.windows.push_back({{10}, 1s});
        cpu.power.windows.push_back({{50}, 1s, {{100, 1s}}});
    }
    parts.energy.fit();
    EXPECT_STREQ(cpu.power.source, "default");
    cpu.power.needs_fit = true;
    parts.energy.fit();
    EXPECT_NEAR(cpu.energy.idle.value, 10, 0.5);
    EXPECT_NEAR(parts.cores().model.added_power.at(100).value, 40, 0.5);
}

TEST(EnergySources, ReadsLinuxsModelOnceAndThenNeedsNoMeter) {
    const test::Tree tree;
    tree.domain("cpu0", "0-3");
    tree.state("cpu0", 1'000'000, 1024, 1'500'000);
    DeviceParts parts({.system_root = tree.path()});
    tree.state("cpu0", 1'000'000, 1024, 9'000'000);
    parts.discover();
    const Processor &cpu = *parts.cores().processor;
    EXPECT_EQ(cpu.energy.states.back().power.value, 1.5);
    EXPECT_FALSE(cpu.power.metered);
}

TEST(BoardFollower, FollowsABoardFromItsFirstLookUntilItIsGone) {
    DeviceParts parts;
    parts.leases.stop();
    const board::FolderLock folder(parts.root.path());
    auto writer =
        std::make_unique<board::Writer>(folder, board::Snapshot{.machine_idle = Watts{7}});
    const auto idle_watts = [&] {
        parts.board.refresh();
        return parts.topology.machine_idle().value;
    };
    EXPECT_EQ(idle_watts(), 7);
    writer->publish(board::Snapshot{.machine_idle = Watts{8}});
    EXPECT_EQ(idle_watts(), 8);
    writer.reset();
    EXPECT_EQ(idle_watts(), policy::default_machine_idle.value);
}

} // namespace
} // namespace het::core
