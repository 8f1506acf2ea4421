// SPDX-License-Identifier: MIT
// het's OpenCL platform against a vendor's and StarPU's SOCL, under a plain OpenCL program.
#pragma once

#include "../harness.hpp"

namespace bench::opencl {

void against_pocl(Report &report);
void against_nvidia(Report &report);

} // namespace bench::opencl
