// SPDX-License-Identifier: MIT
// Kernels in OpenCL C: het's compiler against an OpenCL driver that is called directly.
#pragma once

#include "../harness.hpp"

namespace bench::source {

void speed_on_cpu(Report &report);
void speed_on_gpu(Report &report);
/// Of checks, of inference, and of a tiny job.
void overheads(Report &report);
void first_result(Report &report);

} // namespace bench::source
