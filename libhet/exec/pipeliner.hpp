// SPDX-License-Identifier: MIT
#pragma once

#include "device/pricing.hpp"
#include "device/setup.hpp"
#include "sched/machine_view.hpp"

namespace het::core {

/// Decides when a large built-in runs as stages (see graph/stages.hpp), whose copies overlap with
/// their launches. Slices can't do that for a potrf, nor for the factor that all rows of a gemm
/// need.
class Pipeliner {
public:
    Pipeliner(KernelCatalog &catalog, DeviceSetup &setup, const Pricing &pricing)
        : catalog_(catalog), setup_(setup), pricing_(pricing) {}

    /// For a job that has been priced whole: marks the candidates on which stages pay, and takes
    /// the copies that they hide off the options.
    void reprice(const Job &job, std::span<const Candidate> candidates, sched::JobView &view,
                 std::span<policy::Option> options) HET_LOCKED;
    /// Has the kernels of its stages compiled in the background, for later jobs like it.
    void prepare(const Job &job, DeviceBackend &backend) HET_LOCKED;
    /// The jobs to run in its place.
    [[nodiscard]] std::vector<JobDesc> stages_on(const Job &job,
                                                 const DeviceBackend &backend) const;

private:
    /// Calls `visit(kernel, build)` for each kernel that the stages need beside the job's own.
    void each_build(const Job &job, DeviceBackend &backend, const auto &visit) HET_LOCKED;

    KernelCatalog &catalog_ HET_GUARDED;
    DeviceSetup &setup_;
    const Pricing &pricing_;
};

} // namespace het::core
