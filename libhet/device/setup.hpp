// SPDX-License-Identifier: MIT
#pragma once

#include "device/calibration.hpp"
#include "device/candidates.hpp"
#include "device/discovery.hpp"
#include "graph/job_graph.hpp"

#include <atomic>
#include <functional>
#include <memory>

namespace het::core {

/// Opens devices, compiles kernels for them and calibrates them. Each step is asked for under the
/// lock, and done without it by a thread of its backend. Asking twice is harmless.
class DeviceSetup {
public:
    /// Called without the lock.
    struct Hooks {
        std::function<void(DeviceBackend &)>
            start_queues; ///< for a discrete device that has opened
        RunJob run;       ///< for calibration
        CommitSetup commit;
    };

    DeviceSetup(ContextLock &lock, const JobGraph &jobs, Discovery &discovery,
                EnergySources &energy, ProfileSync &profiles, Warnings &warnings, Hooks hooks)
        : lock_(lock), jobs_(jobs), discovery_(discovery), energy_(energy), profiles_(profiles),
          warnings_(warnings), hooks_(std::move(hooks)) {}

    void open(DeviceBackend &backend) HET_LOCKED;
    /// Also opens the backend, as prepare() does.
    void calibrate(DeviceBackend &backend) HET_LOCKED;
    /// Asks for all that `candidate` lacks, and returns whether it lacks nothing. Only a job with a
    /// choice of devices needs their profiles.
    bool prepare(const Candidate &candidate, const JobDesc &desc, bool with_profile) HET_LOCKED;
    /// The program to run `slice` with. Where the job leaves the group size open, this sets the one
    /// that the device does best with, if it has been compiled.
    Program *program_for(const Candidate &candidate, const JobDesc &desc, Slice &slice) HET_LOCKED;

private:
    void build(DeviceBackend &backend, Build &build, const std::shared_ptr<const Kernel> &kernel,
               const Extent &group) HET_LOCKED;
    void run_opening(DeviceBackend &backend);
    void run_build(DeviceBackend &backend, Build &build, const Kernel &kernel, const Extent &group);
    void run_calibration(DeviceBackend &backend);

    ContextLock &lock_;
    const JobGraph &jobs_ HET_GUARDED;
    Discovery &discovery_;
    EnergySources &energy_;
    ProfileSync &profiles_;
    Warnings &warnings_;
    Hooks hooks_;
};

} // namespace het::core
