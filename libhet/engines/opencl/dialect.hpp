// SPDX-License-Identifier: MIT
// The text that an OpenCL compiler is given for a kernel.
#pragma once

#include "engines/opencl/context.hpp"
#include "opencl_c/entry.hpp"

namespace het::core::opencl {

/// Takes a buffer of `ulong`, and stores the size of each scalar parameter at its index.
inline constexpr const char *sizes_kernel = "__het_sizes";

opencl_c::Entry entry_for(const Kernel &kernel, const Traits &traits);

/// The sliceable kernel, and on request `sizes_kernel`. A buffer parameter becomes an address if
/// the device works in place, and else a buffer and an offset in bytes.
std::string text_for(const opencl_c::Entry &entry, const Traits &traits, bool with_sizes);

} // namespace het::core::opencl
