// SPDX-License-Identifier: MIT
// The benchmarks of the area "graph".
#pragma once

#include "../harness.hpp"

namespace bench::graph {

/// Asks the report which cases it wants, as "cpu/CASE".
void job_overhead(Report &report);
void growth(Report &report);

/// Asks the report about "gpu/cholesky/whole" and "gpu/cholesky/capped".
void tiled_cholesky(Report &report);
void one_potrf(Report &report);
void cholesky_sides(Report &report);
void gemm_from_host(Report &report);
void streamed_kernel(Report &report);
void pageable_input(Report &report);
void kernel_chain(Report &report);

} // namespace bench::graph
