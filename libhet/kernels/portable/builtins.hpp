// SPDX-License-Identifier: MIT
// A built-in as a series of launches of routines, the same for every engine that runs OpenCL C.
#pragma once

#include "hal/engine.hpp"
#include "kernels/portable/routines.hpp"

namespace het::core::portable {

/// What an engine provides to run a built-in.
struct Backend {
    Hardware hardware;
    /// Of scratch_shape(). Launches run in order, so all of a program's may share it.
    Memory *scratch = nullptr;
    /// Enqueues a routine after all earlier ones. The launch is valid only during the call.
    std::function<void(Routine, const Launch &)> launch;
};

Shape scratch_shape(const Kernel &builtin);

/// Enqueues the slice of the built-in `launch.kernel`.
void enqueue(const Launch &launch, const Backend &backend);

/// What a built-in may leave at the start of the scratch memory, for check_status() once it has
/// run.
using Status = std::int64_t;
bool leaves_status(const Launch &launch);
void check_status(Status status);

} // namespace het::core::portable
