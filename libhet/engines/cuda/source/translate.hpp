// SPDX-License-Identifier: MIT
// From OpenCL C to CUDA C++. Wherever the same text would mean something else, the translation
// either changes it or makes sure that it doesn't compile.
#pragma once

#include "engines/cuda/source/unit.hpp"
#include "opencl_c/entry.hpp"

namespace het::core::cuda {

/// The kernel's OpenCL C as a CUDA device sees it.
opencl_c::Entry entry_for(const Kernel &kernel);

/// The result takes the slice's arguments and then the kernel's, where local memory is an
/// `unsigned` offset into the dynamic shared memory. Throws ENOEXEC, with the line, for what is
/// plainly outside the subset.
CompilationUnit translate(const opencl_c::Entry &entry, const Extent &group);

} // namespace het::core::cuda
