// SPDX-License-Identifier: MIT
#pragma once

// A large built-in as a sequence of smaller ones, each of which needs little that those before it
// didn't. A discrete device can then compute while later inputs arrive and earlier results leave.
#include "graph/job_desc.hpp"

namespace het::core {

/// A potrf has more, but about as many that wait for a copy.
inline constexpr unsigned gemm_stage_count = 12;

/// Whether it is a gemm or a potrf that is large enough, and isn't a stage itself.
bool has_stages(const JobDesc &desc);

/// They are to run one after another. Each has `final_results` set.
std::vector<JobDesc> stages_of(const JobDesc &desc);

/// The index of the one argument that a gemm or a stage of any kind writes.
std::size_t output_of(const JobDesc &desc);

} // namespace het::core
