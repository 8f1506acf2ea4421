// SPDX-License-Identifier: MIT
#pragma once

#include "device_jobs.hpp"
#include "host_hazards.hpp"

namespace het::icd {

/// What one clEnqueue call asks for.
struct Command {
    /// Hands it to libhet. Its own job is the first of those returned; a marker may have none.
    [[nodiscard]] std::vector<Job> submit(Ordering ordering) const;

    cl_command_type type;
    std::vector<std::shared_ptr<Memory>> memories; ///< kept until it is complete
    Submit submit_job;                             ///< empty for a marker
    HostAccess host;
};

} // namespace het::icd
