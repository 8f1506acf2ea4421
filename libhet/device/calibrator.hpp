// SPDX-License-Identifier: MIT
#pragma once

#include "device/calibration.hpp"
#include "device/setup.hpp"

namespace het::core {

/// Measures each backend's profile on a thread of that backend. No job waits for a profile: until
/// there is one, jobs are placed by the device's nominal figures and by their own history.
class Calibrator {
public:
    /// Counts of the program's jobs.
    struct Activity {
        std::uint64_t submitted = 0, pending = 0;
    };
    struct Hooks {
        RunJob run; ///< called without the lock
        std::function<Activity()> activity;
        CommitSetup commit;
    };

    Calibrator(ContextLock &lock, DeviceSetup &setup, Discovery &discovery, ProfileSync &profiles,
               Warnings &warnings, Hooks hooks)
        : lock_(lock), setup_(setup), discovery_(discovery), profiles_(profiles),
          warnings_(warnings), hooks_(std::move(hooks)) {}

    /// Opens the backend, and measures it while the program has no use for the machine. Asking
    /// twice is harmless.
    void measure_when_idle(DeviceBackend &backend) HET_LOCKED;
    /// For a caller that will wait for the profile.
    void measure_now(DeviceBackend &backend) HET_LOCKED;

private:
    void measure(DeviceBackend &backend) HET_UNLOCKED;
    /// `seen` is the count of submitted jobs at the end of the previous wait.
    void await_idle(const DeviceBackend &backend, Clock::time_point limit,
                    std::optional<std::uint64_t> &seen) HET_UNLOCKED;

    ContextLock &lock_;
    DeviceSetup &setup_;
    Discovery &discovery_;
    ProfileSync &profiles_;
    Warnings &warnings_;
    Hooks hooks_;
};

} // namespace het::core
