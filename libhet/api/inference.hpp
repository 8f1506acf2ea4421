// SPDX-License-Identifier: MIT
// What het_infer() says of a job.
#pragma once

#include "graph/job_desc.hpp"

namespace het::core::api {

het_inference inference_of(const JobDesc &desc);
/// Argument `index` is a buffer.
het_access access_of(const JobDesc &desc, std::size_t index);

} // namespace het::core::api
