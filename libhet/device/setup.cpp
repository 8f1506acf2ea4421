// SPDX-License-Identifier: MIT
#include "device/setup.hpp"

#include "device/headroom.hpp"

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
    std::optional<Seconds> null_command;
    const auto start = Clock::now();
    try {
        const Section section(Section::library);
        refuse_during_exit(backend.info());
        backend.device->open();
        if (backend.discrete()) {
            free_bytes = backend.arena.device->free_bytes();
            null_command = backend.arena.device->time_null_command();
            hooks_.start_queues(backend);
        }
    } catch (...) {
        error = to_failure({ENODEV, "it didn't start: {}", current_error().what()});
        warnings_.add(fmt::format("{} is left out, as {}", backend.processor->name, error->what()));
    }
    hooks_.commit([&]() HET_LOCKED {
        backend.opening = Stage::done;
        backend.broken = error;
        backend.overhead_scale =
            std::clamp(null_command.value_or(Seconds{}) / tuning::usual_null_command, 1.0,
                       tuning::most_overhead_scale);
        backend.opening_since = Clock::now();
        if (!backend.info().already_started) {
            backend.model.profile.start = backend.opening_since - start;
            backend.start_unsaved = !error;
        }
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

bool DeviceSetup::prepare(const Candidate &candidate, const JobDesc &desc) {
    build(candidate.backend(), *candidate.build, desc.kernel, desc.slice.group);
    return candidate.build->program != nullptr;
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
