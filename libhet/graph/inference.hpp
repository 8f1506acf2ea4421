// SPDX-License-Identifier: MIT
// Gives a job of an OpenCL C kernel the footprints and uses that its access summary shows.
#pragma once

#include "analysis/infer.hpp"
#include "graph/job_desc.hpp"

namespace het::core {

/// Gives a kernel its OpenCL C, and has its jobs analysed. If `declared`, the kernel has its
/// parameters already, and they must be those of the source. If not, it gets the source's.
void add_opencl_variant(Kernel &kernel, std::shared_ptr<const source::SourceKernel> opencl,
                        bool declared);

/// Whether its jobs are analysed: it is a program's own, and its OpenCL C compiles.
bool is_analysed(const Kernel &kernel);

analysis::Findings analyse(const Kernel &kernel, std::span<const Arg> args, const Slice &slice);

/// Sets the arguments' uses and inferred footprints, the job's traits, and the variant of its
/// kernel that is safe for it. The slice isn't empty.
void apply_inference(JobDesc &desc);

} // namespace het::core
