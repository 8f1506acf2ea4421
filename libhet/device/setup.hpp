// SPDX-License-Identifier: MIT
#pragma once

#include "device/candidates.hpp"
#include "device/discovery.hpp"
#include "graph/job_graph.hpp"

#include <atomic>
#include <functional>
#include <memory>

namespace het::core {

/// Opens devices, and compiles kernels for them. Each step is asked for under the
/// lock, and done without it by a thread of its backend. Asking twice is harmless.
class DeviceSetup {
public:
    /// Called without the lock.
    struct Hooks {
        std::function<void(DeviceBackend &)>
            start_queues; ///< for a discrete device that has opened
        CommitSetup commit;
    };

    DeviceSetup(ContextLock &lock, const JobGraph &jobs, Discovery &discovery,
                EnergySources &energy, Warnings &warnings, Hooks hooks)
        : lock_(lock), jobs_(jobs), discovery_(discovery), energy_(energy), warnings_(warnings),
          hooks_(std::move(hooks)) {}

    void open(DeviceBackend &backend) HET_LOCKED;
    /// Asks for all that `candidate` lacks, and returns whether it lacks nothing.
    bool prepare(const Candidate &candidate, const JobDesc &desc) HET_LOCKED;
    /// The program to run `slice` with. Where the job leaves the group size open, this sets the one
    /// that the device does best with, if it has been compiled.
    Program *program_for(const Candidate &candidate, const JobDesc &desc, Slice &slice) HET_LOCKED;

    /// Also opens the backend.
    void build(DeviceBackend &backend, Build &build, const std::shared_ptr<const Kernel> &kernel,
               const Extent &group) HET_LOCKED;

private:
    void run_opening(DeviceBackend &backend);
    void run_build(DeviceBackend &backend, Build &build, const Kernel &kernel, const Extent &group);

    ContextLock &lock_;
    const JobGraph &jobs_ HET_GUARDED;
    Discovery &discovery_;
    EnergySources &energy_;
    Warnings &warnings_;
    Hooks hooks_;
};

} // namespace het::core
