// SPDX-License-Identifier: MIT
// The plans that rest on the gemm routine.
#pragma once

#include "kernels/portable/plan.hpp"

namespace het::core::portable {

void gemm(const Launch &launch, const Executor &executor);
void syrk(const Launch &launch, const Executor &executor);
void trsm(const Launch &launch, const Executor &executor);
void potrf(const Launch &launch, const Executor &executor);

} // namespace het::core::portable
