// SPDX-License-Identifier: MIT
#include "device/setup.hpp"

#include "device/headroom.hpp"
#include "model/simulated_device.hpp"

#include <system_error>

namespace het::core {
namespace {

void refuse_during_exit(const DeviceInfo &device) {
    if (device.uses_vendor_library) {
        refuse_vendor_during_exit(device.engine);
    }
}

std::unique_ptr<Program> compile_on(DeviceBackend &backend, const Kernel &kernel,
                                    const Extent &group) {
    try {
        return backend.device->compile(kernel, group);
    } catch (const Error &error) {
        if (backend.discrete()) {
            throw_if_full(*backend.arena.device, error);
        }
        throw;
    }
}

} // namespace

void DeviceSetup::open(DeviceBackend &backend) {
    if (backend.opening == Stage::untouched) {
        backend.builder.post([this, &backend] { run_opening(backend); }, discovery_.thread);
        backend.opening = Stage::under_way;
        backend.opening_since = Clock::now();
    }
}

void DeviceSetup::run_opening(DeviceBackend &backend) {
    Failure error;
    std::uint64_t free_bytes = 0;
    const auto start = Clock::now();
    try {
        const Section section(Section::library);
        refuse_during_exit(backend.info());
        backend.device->open();
        if (backend.discrete()) {
            free_bytes = backend.arena.device->free_bytes();
            hooks_.start_queues(backend);
        }
    } catch (...) {
        error = to_failure({ENODEV, "it didn't start: {}", current_error().what()});
        warnings_.add(fmt::format("{} is left out, as {}", backend.processor->name, error->what()));
    }
    hooks_.commit([&]() HET_LOCKED {
        backend.opening = Stage::done;
        backend.broken = error;
        backend.model.profile.start = Clock::now() - start;
        backend.start_unsaved = !error;
        if (!error) {
            backend.arena.shrink_to(free_bytes);
            energy_.start_meter(*backend.processor);
        }
    });
}

void DeviceSetup::build(DeviceBackend &backend, Build &build,
                        const std::shared_ptr<const Kernel> &kernel, const Extent &group) {
    if (build.stage != Stage::untouched) {
        return;
    }
    // A fused job has its members' programs, and a C or C++ function is only wrapped.
    if (kernel->fused || (kernel->cpu && backend.info().is_host_pool)) {
        build.program =
            kernel->fused ? std::make_unique<Program>() : backend.device->compile(*kernel, group);
        build.stage = Stage::done;
        return;
    }
    open(backend);
    backend.builder.post([=, this, &backend, &build] { run_build(backend, build, *kernel, group); },
                         discovery_.thread);
    build.stage = Stage::under_way;
    build.since = Clock::now();
}

void DeviceSetup::run_build(DeviceBackend &backend, Build &build, const Kernel &kernel,
                            const Extent &group) {
    std::unique_ptr<Program> program;
    Failure error = [&] {
        const Locked locked(lock_);
        return backend.broken;
    }();
    try {
        const Section section(Section::library);
        refuse_during_exit(backend.info());
        program = error ? nullptr : compile_on(backend, kernel, group);
    } catch (...) {
        error = to_failure(current_error());
    }
    hooks_.commit([&]() HET_LOCKED {
        build.program = std::move(program);
        build.error = std::move(error);
        build.next_serial = jobs_.submitted();
        build.stage = Stage::done;
        build.since = Clock::now();
    });
}

void DeviceSetup::calibrate(DeviceBackend &backend) {
    if (backend.calibration != Stage::untouched) {
        return;
    }
    open(backend);
    try {
        backend.calibrator.post([this, &backend] { run_calibration(backend); });
        backend.calibration = Stage::under_way;
    } catch (const std::system_error &error) {
        // It waits for jobs that need the discovery thread, so it can't share that.
        warnings_.add(
            fmt::format("{} could not be measured: {}", backend.processor->name, error.what()));
        backend.calibration = Stage::done;
    }
}

void DeviceSetup::run_calibration(DeviceBackend &backend) {
    const auto run = [&](JobDesc desc) {
        if (discovery_.closing) {
            throw Error(ECANCELED, "the context is closing");
        }
        desc.affinity = backend.handle.affinity();
        return hooks_.run(std::move(desc));
    };
    policy::DeviceProfile profile;
    bool measurable = simulated::stated_by(*backend.device) == nullptr;
    {
        Locked locked(lock_);
        locked.wait([&] { return backend.opening == Stage::done; });
        profile = backend.model.profile;
        measurable = measurable && !backend.broken;
    }
    bool measured = false;
    try {
        if (measurable) {
            profile = measure_device(*backend.device, profile, run);
            measured = true;
        }
    } catch (...) {
        if (!discovery_.closing) {
            warnings_.add(fmt::format("{} could not be measured: {}", backend.processor->name,
                                      current_error().what()));
        }
    }
    hooks_.commit([&] {
        backend.model.profile = profile;
        backend.profile_is_the_boards = backend.profile_is_the_boards && !measured;
        backend.profile_unsaved = measured;
        backend.calibration = Stage::done;
    });
    profiles_.save();
}

bool DeviceSetup::prepare(const Candidate &candidate, const JobDesc &desc, bool with_profile) {
    build(candidate.backend(), *candidate.build, desc.kernel, desc.slice.group);
    if (with_profile) {
        calibrate(candidate.backend());
    }
    return candidate.build->program &&
           (!with_profile || candidate.backend().calibration == Stage::done);
}

Program *DeviceSetup::program_for(const Candidate &candidate, const JobDesc &desc, Slice &slice) {
    if (desc.open_group && !candidate.backend().info().is_host_pool) {
        auto &builds = candidate.kernel->builds;
        const Extent group = candidate.kernel->model.best_group(
            desc.work.size(), slice, [&](const Extent &each) { return !builds[each].error; });
        build(candidate.backend(), builds[group], desc.kernel, group);
        if (Program *const program = builds[group].program.get()) {
            slice.group = group;
            return program;
        }
    }
    return candidate.build->program.get();
}

} // namespace het::core
