// SPDX-License-Identifier: MIT
#pragma once

namespace het::cli {

/// Changes the environment so that programs that are started from now on load het's shim in place
/// of libcuda.so.1. It does nothing on a machine without that. Throws an Error if it can't.
void put_shim_first();

} // namespace het::cli
