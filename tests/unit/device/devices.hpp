// SPDX-License-Identifier: MIT
#pragma once

#include "device/calibrator.hpp"
#include "memory/storage.hpp"
#include "support/model_device.hpp"
#include "unit/energy/tree.hpp"

#include <cstdlib>

namespace het::core {

using namespace std::chrono_literals;

/// Is the root of the file system, and the folder of the daemon's board.
struct Root : test::Tree {
    Root() { setenv("HET_RUNTIME_DIR", path().c_str(), 1); }
};

/// The classes of device/ without the rest of a runtime. Discovery finds one model.
struct DeviceParts {
    explicit DeviceParts(RuntimeOptions given = {}) : options(completed(std::move(given))) {}
    ~DeviceParts() {
        leases.stop();
        discovery.thread.stop();
        for (DeviceBackend &backend : topology.backends()) {
            backend.calibrator.stop();
            backend.builder.stop();
        }
    }

    RuntimeOptions completed(RuntimeOptions given) {
        given.engines.emplace_back("cpu");
        given.clusters = {{.cpus = {0}}};
        given.more_devices = [this](Devices &devices) {
            devices.push_back(test::make_model_device(model, 1));
        };
        return given;
    }
    DeviceBackend &cores() { return topology.backends().front(); }
    DeviceBackend &discover() {
        Locked locked(lock);
        discovery.finish(locked);
        return topology.backends().back();
    }
    std::string warning() { return warnings.take().value_or(""); }

    static std::shared_ptr<Kernel> make_kernel() {
        return std::make_shared<Kernel>(
            Kernel{.name = "k", .cpu = [](het_call &) {}, .fingerprint = 100});
    }
    /// A job with a work-item for each byte of `data`.
    Job &make_job(Use use) {
        const JobDesc desc{.kernel = kernel,
                           .args = {{.kind = HET_ARG_BUFFER,
                                     .use = use,
                                     .buffer = data,
                                     .view = data->shape().whole(),
                                     .footprint = {.cols = {.dim = HET_X}}}},
                           .slice = {.range = {bytes, 1, 1}, .end = {bytes, 1, 1}},
                           .work = {.flops = bytes, .items = bytes},
                           .split_dim = 0};
        PlacedTemplate &templ = templates.emplace_back(desc);
        templ.pattern.kernel = kernel;
        templ.record = &catalog.record_of(kernel);
        Job &job = *jobs.emplace_back(templ.make_job(values_of(desc.args)));
        job.detail = std::make_unique<JobDetail>(desc);
        return job;
    }

    static constexpr std::uint64_t bytes = 80'000;
    Root root;
    std::shared_ptr<test::Model> model = std::make_shared<test::Model>();
    std::shared_ptr<Kernel> kernel = make_kernel();
    std::shared_ptr<StoredBuffer> data =
        std::make_shared<StoredBuffer>(Shape{HET_U8, 1, 1, bytes}, nullptr, false);
    int queues_started = 0;

    Warnings warnings;
    RuntimeOptions options;
    ContextLock lock;
    JobGraph graph;
    Topology topology{nullptr, &lock};
    KernelCatalog catalog;
    std::deque<PlacedTemplate> templates;
    std::vector<JobRef> jobs;
    CandidateFinder finder{topology};
    cpu::Pools pools{options.clusters};
    LeaseClient leases{lock, warnings, {}, {}};
    BoardFollower board{lock, topology, leases};
    EnergySources energy{options, lock, topology, warnings};
    ProfileSync profiles{options, lock, topology, energy, warnings};
    CommitSetup commit = [this](const std::function<void()> &change) {
        const Locked locked(lock);
        change();
        lock.setup_ended.notify_all();
    };
    Discovery discovery{options, lock, topology, pools, energy, profiles, board, warnings, commit};
    DeviceSetup setup{lock,   graph,    discovery,
                      energy, warnings, {[this](DeviceBackend &) { ++queues_started; }, commit}};
    Calibrator::Activity activity; ///< under the lock
    Calibrator calibrator{lock,
                          setup,
                          discovery,
                          profiles,
                          warnings,
                          {[](const JobDesc &) -> Share { throw Error(EIO, "nothing runs"); },
                           [this] { return activity; }, commit}};
};

} // namespace het::core
