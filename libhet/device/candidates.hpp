// SPDX-License-Identifier: MIT
#pragma once

#include "device/kernel_catalog.hpp"
#include "memory/boxes.hpp"

#include <vector>

namespace het::core {

/// A processor that can run a job, and through which backend.
struct Candidate {
    KernelOnBackend *kernel = nullptr;
    Build *build = nullptr;
    bool oversize = false; ///< the device's memory holds only slices of the job

    [[nodiscard]] DeviceBackend &backend() const { return *kernel->backend; }
};

/// What a slice needs on a discrete device.
inline std::vector<Box> boxes_for(const JobDesc &desc, const Slice &slice,
                                  const DeviceBackend &backend) {
    return boxes_of(*desc.kernel, desc.args, slice, backend.info());
}

/// Why the program would refuse the job's arguments. Asking first leaves its buffers as they are.
Failure refusal_by(const Program &program, const JobDesc &desc);

/// Finds the processors that can run a job. The caller holds the context's lock. One object serves
/// job after job, so that placing allocates nothing.
class CandidateFinder {
public:
    explicit CandidateFinder(Topology &topology) : topology_(topology) {}

    /// Sets `candidates` and `refusals`. Of a processor's backends, the first that can run the job
    /// is taken.
    void find(const Job &job);
    /// Why there is no candidate.
    [[nodiscard]] Error refusal(const Job &job) const;

    std::vector<Candidate> candidates;
    std::vector<Refusal> refusals;

private:
    void gather(const Job &job);
    bool retry_builds(const Job &job);

    Topology &topology_;
};

} // namespace het::core
