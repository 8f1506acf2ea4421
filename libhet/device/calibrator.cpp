// SPDX-License-Identifier: MIT
#include "device/calibrator.hpp"

#include "engines/cpu/cores.hpp"
#include "model/simulated_device.hpp"
#include "policy/tuning.hpp"

#include <ctime>
#include <system_error>

namespace het::core {
namespace {

/// Of all threads of the process.
Seconds cpu_time() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

} // namespace

void Calibrator::measure_when_idle(DeviceBackend &backend) {
    if (backend.calibration != Stage::untouched) {
        return;
    }
    setup_.open(backend);
    try {
        backend.calibrator.post([this, &backend] { measure(backend); });
        backend.calibration = Stage::under_way;
    } catch (const std::system_error &error) {
        // It waits for jobs that need the discovery thread, so it can't share that.
        warnings_.add(
            fmt::format("{} could not be measured: {}", backend.processor->name, error.what()));
        backend.calibration = Stage::done;
    }
}

void Calibrator::measure_now(DeviceBackend &backend) {
    measure_when_idle(backend);
    backend.calibration_awaited = true;
    lock_.setup_ended.notify_all();
}

/// The program is idle if it has no jobs, and its own threads leave most of the cores free.
void Calibrator::await_idle(const DeviceBackend &backend, Clock::time_point limit,
                            std::optional<std::uint64_t> &seen) {
    constexpr double most_cores_busy = 0.25;
    static const unsigned cores = cpu::usable_cores();
    const auto cut_short = [&] {
        return backend.calibration_awaited || discovery_.closing || Clock::now() > limit;
    };
    Locked locked(lock_);
    for (Activity before = hooks_.activity(); seen != before.submitted;
         before = hooks_.activity()) {
        const Seconds used = cpu_time();
        if (locked.wait_for(tuning::idle_before_calibration, cut_short)) {
            return;
        }
        if (before.pending == 0 &&
            cpu_time() - used < tuning::idle_before_calibration * (cores * most_cores_busy)) {
            seen = before.submitted;
        }
    }
}

void Calibrator::measure(DeviceBackend &backend) {
    policy::DeviceProfile profile;
    bool measurable = simulated::stated_by(*backend.device) == nullptr;
    {
        Locked locked(lock_);
        locked.wait([&] { return backend.opening == Stage::done; });
        profile = backend.model.profile;
        measurable = measurable && !backend.broken;
    }
    // A discrete device times its own commands, so the program's jobs don't spoil its figures.
    const auto limit = backend.discrete() ? Clock::now() + tuning::longest_uncalibrated : never;
    std::optional<std::uint64_t> seen;
    const auto run = [&](JobDesc desc) {
        await_idle(backend, limit, seen);
        if (discovery_.closing) {
            throw Error(ECANCELED, "the context is closing");
        }
        desc.affinity = backend.handle.affinity();
        return hooks_.run(std::move(desc));
    };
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

} // namespace het::core
