// SPDX-License-Identifier: MIT
#include "command.hpp"

#include "host_jobs.hpp"
#include "process.hpp"

namespace het::icd {
namespace {

/// OpenCL leaves it undefined, but programs do copy from and to buffers that they keep mapped. That
/// works if the host uses the mapped regions before and after each command that a device may run.
void use_mappings(const Command &command, std::vector<Job> &jobs) {
    if (command.host.begin != command.host.end && command.type != CL_COMMAND_NDRANGE_KERNEL) {
        return;
    }
    for (const auto &memory : command.memories) {
        for (const auto &[region, use] : memory->mappings) {
            jobs.push_back(submit_host_use(*memory, region, use, {}));
        }
    }
}

} // namespace

std::vector<Job> Command::submit(Ordering ordering) const {
    if (!submit_job) {
        return ordering.timed ? std::vector{submit_marker(ordering)} : std::vector<Job>();
    }
    auto &hazards = per_process<HostHazards>();
    HostAccess access = host;
    const bool uses_host = access.begin != access.end;
    const std::vector<Job> conflicts =
        uses_host ? hazards.conflicts_of(access) : std::vector<Job>();
    for (const Job &job : conflicts) {
        ordering.after.push_back(job.get());
    }
    std::vector<Job> jobs;
    use_mappings(*this, jobs);
    jobs = {submit_job(ordering)};
    if (uses_host) {
        hazards.add(access, jobs.front());
    }
    use_mappings(*this, jobs);
    return jobs;
}

} // namespace het::icd
