// SPDX-License-Identifier: MIT
// Where a job can run, and what it is predicted to take there.
#include "device/pricing.hpp"
#include "devices.hpp"

namespace het::core {
namespace {

/// A job whose roofline is 10 ms on `device`.
class Models : public testing::Test {
protected:
    void learn(Seconds time, double fraction = 1, bool stalled = false, Extent group = {}) {
        model.learn(desc, {time, fraction, 1, group, stalled, fraction < 1, false});
    }

    static constexpr double size = 1e9;
    JobDesc desc{.kernel = DeviceParts::make_kernel(),
                 .work = {.flops = size, .items = 1e6},
                 .split_dim = 0};
    PerformanceModel device{.discrete = true, .profile = {.flops = 1e11}};
    KernelModel model{device, 100};
};

TEST_F(Models, ALaunchWithChecksOnlyBoundsTheTimeUnlessAllHaveThem) {
    const auto after_checked = [&](double flops, Seconds time) {
        desc.work.flops = flops;
        model.learn(desc, {time, 1, 1, {}, false, false, false, /*checked=*/true});
        return model.predict(desc).time.count();
    };
    learn(10ms);
    EXPECT_NEAR(after_checked(4 * size, 160ms), 0.04, 1e-9);
    learn(40ms);
    EXPECT_NEAR(after_checked(16 * size, 5s), 1, 1e-9);
    EXPECT_NEAR(after_checked(64 * size, 20s), 20, 1e-9);
}

TEST_F(Models, AGuessGivesWayToRunsAndInformsOtherDevices) {
    EXPECT_DOUBLE_EQ(model.predict(desc).time.count(), 0.01);
    learn(5s, 1, /*stalled=*/true);
    EXPECT_FALSE(model.timed());
    learn(80ms, 1, /*stalled=*/true); // only the first is excused
    EXPECT_EQ(model.predict(desc).origin, HET_MEASURED);
    EXPECT_DOUBLE_EQ(model.rough_time(size / 2).count(), 0.04);
    EXPECT_TRUE(model.knows(2 * size) && !model.knows(4 * size));

    PerformanceModel faster{.profile = {.flops = 4e11}};
    EXPECT_NEAR(KernelModel(faster, 100).predict(desc, std::array{&model}).time.count(), 0.02,
                1e-9);
}

TEST_F(Models, ASliceIsScaledToItsJobButNotBelowWhatFillsTheDevice) {
    learn(10ms, 0.25);
    EXPECT_DOUBLE_EQ(model.predict(desc).time.count(), 0.04);
    model.forget_slices(size);
    EXPECT_FALSE(model.sliced_time(size));
    device.profile.lanes = desc.work.items / 2;
    learn(10ms, 0.25);
    EXPECT_DOUBLE_EQ(model.sliced_time(size).value_or(0s).count(), 0.02);
}

TEST_F(Models, AnotherGroupSizeIsTriedAfterEachIntervalAndKeptIfFaster) {
    desc.open_group = true;
    const auto best_after_runs = [&](std::uint64_t group, Seconds time) {
        for (int run = 0; run < 3; ++run) {
            learn(time, 1, false, {group, 1, 1});
        }
        return model.best_group(size, {}, [](const Extent &each) { return each[0] != 64; })[0];
    };
    EXPECT_EQ(best_after_runs(256, 10ms), 256U);
    model.add_busy(tuning::group_trial_interval);
    EXPECT_EQ(best_after_runs(256, 10ms), 1024U);
    EXPECT_EQ(best_after_runs(1024, 20ms), 256U);
    EXPECT_EQ(best_after_runs(1024, 5ms), 1024U);
}

TEST_F(Models, APeerLinkIsTakenForAPinnedUploadUntilItIsTimed) {
    device.profile.link_bytes_per_s = {1, 500, 1, 1};
    EXPECT_DOUBLE_EQ(device.predict_copy(policy::peer_link, 1000).time.count(), 2);
    device.histories[policy::peer_link].observe(1000, 1s);
    EXPECT_DOUBLE_EQ(device.predict_copy(policy::peer_link, 1000).time.count(), 1);
}

TEST(CoreTime, TimesFewTinyJobsAndBelievesALongTimeOnlyIfItRecurs) {
    CoreTime time;
    const auto timed_of_64 = [&] {
        return std::ranges::count_if(std::array<int, 64>{}, [&](int) { return time.count_job(); });
    };
    for (const float cold : {4e-7F, 1e-7F, 2e-7F, 3e-7F}) {
        time.observe(cold, true);
    }
    EXPECT_EQ(timed_of_64(), 1);
    time.observe(4e-6F, true);
    EXPECT_FLOAT_EQ(time.seconds(), 1e-7F);
    time.observe(4.1e-6F, true);
    EXPECT_FLOAT_EQ(time.seconds(), 1.1e-6F);
    EXPECT_EQ(timed_of_64(), 64);
    time.distrust();
    EXPECT_FLOAT_EQ(time.seconds(), tuning::batch_time);
}

TEST(KernelCatalog, DropsTheCodeOfKernelsThatAreGoneButForTheLatest16) {
    DeviceParts parts;
    std::vector<KernelOnBackend *> built;
    const auto build = [&](std::uint64_t fingerprint) {
        auto kernel =
            std::make_shared<Kernel>(Kernel{.cuda_source = "x", .fingerprint = fingerprint});
        built.push_back(&parts.catalog.record_of(kernel).on(parts.cores(), *kernel));
        built.back()->builds[{}].stage = Stage::done;
        return kernel;
    };
    const auto alive = build(100);
    for (std::uint64_t fingerprint = 101; fingerprint <= 117; ++fingerprint) {
        build(fingerprint);
    }
    EXPECT_EQ(built[0]->builds.size(), 1U);
    EXPECT_EQ(built[1]->builds.size(), 0U);
    EXPECT_EQ(built[2]->builds.size(), 1U);
    build(101);
    EXPECT_EQ(built.back(), built[1]);
}

TEST(CandidateFinder, APlanHoldsWhileItsDeviceWorksAndAnAffinityAlways) {
    DeviceParts parts;
    DeviceBackend &device = parts.discover();
    const Job &job = parts.make_job(HET_READ);
    const auto find = [&] {
        parts.finder.find(job);
        std::string names;
        for (const Candidate &each : parts.finder.candidates) {
            names += each.backend().processor->name + (each.oversize ? " in slices;" : ";");
        }
        return names;
    };
    EXPECT_EQ(find(), "cpu0;model0;");
    job.detail->planned = device.id;
    EXPECT_EQ(find(), "model0;");
    device.arena.capacity = device.arena.limit = DeviceParts::bytes / 2;
    EXPECT_EQ(find(), "model0 in slices;");
    device.broken = to_failure({ENODEV, "lost"});
    EXPECT_EQ(find(), "cpu0;");
    job.detail->affinity = device.handle.affinity();
    EXPECT_EQ(find(), "");
    EXPECT_STREQ(parts.finder.refusal(job).what(), "no device can run k:\nmodel0/model: lost");
}

TEST(CandidateFinder, ABuildThatLackedMemoryIsTriedAgainOnlyForALaterJob) {
    DeviceParts parts;
    Job &job = parts.make_job(HET_READ);
    parts.finder.find(job);
    *parts.finder.candidates.at(0).build = {.stage = Stage::done,
                                            .since = Clock::now() + 1h,
                                            .error = to_failure({ENOMEM, "full"}),
                                            .next_serial = 1};
    parts.finder.find(job);
    EXPECT_EQ(parts.finder.refusal(job).code(), ENOMEM);
    job.serial = 1;
    parts.finder.find(job);
    EXPECT_EQ(parts.finder.candidates.at(0).build->stage, Stage::untouched);
}

TEST(Pricing, ChargesForTheStartAndForTheCopiesThatAreMissing) {
    DeviceParts parts;
    DeviceBackend &device = parts.discover();
    device.model.profile = {.start = 4s, .dispatch = 1s, .link_bytes_per_s = {1e4, 1, 2e4, 1}};
    Job &job = parts.make_job(HET_UPDATE);
    parts.data->validity.written({0, 0, 1, DeviceParts::bytes}, host_memory, nullptr);
    parts.data->validity.written({0, 0, 1, 20'000}, device.arena.id, nullptr);
    parts.finder.find(job);
    Pricing pricing(parts.topology);
    const auto price = [&] {
        std::array<policy::Option, 2> options;
        pricing.price(job, job.detail->slice, parts.finder.candidates, device.opening_since + 1s,
                      false, options);
        return options;
    };
    const auto [on_cores, on_device] = price();
    EXPECT_DOUBLE_EQ(on_cores.fetch.time.count(), 1 + 1);
    EXPECT_DOUBLE_EQ(on_device.fetch.time.count(), 6);
    EXPECT_DOUBLE_EQ(on_device.write_back.time.count(), 4 + 1);
    EXPECT_EQ(on_device.start, 4s + tuning::typical_wrapping);

    job.detail->expected_finish = device.opening_since + 3s;
    EXPECT_EQ(price()[0].link_queue, 2s);
    EXPECT_EQ(price()[1].link_queue, 0s);

    device.opening = Stage::under_way;
    pricing.credit_inputs(*job.detail, device, 2s);
    Job &reader = parts.make_job(HET_READ);
    reader.templ->pattern.planned = device.id;
    job.successors.push_back({reader, Carry::failure});
    EXPECT_EQ(price()[1].start, 3s + tuning::typical_wrapping);
    EXPECT_DOUBLE_EQ(price()[1].prepaid.count(), 2);
    EXPECT_DOUBLE_EQ(price()[1].write_back.time.count(), 0);
    EXPECT_DOUBLE_EQ(price()[0].write_back.time.count(), 8);
}

} // namespace
} // namespace het::core
