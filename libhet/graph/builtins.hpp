// SPDX-License-Identifier: MIT
// The built-in kernels' parameters, shapes and footprints. Engines hold their code.
#pragma once

#include "graph/job_desc.hpp"

namespace het::core {

/// The built-in of that name, with its element type still open. Throws ENOENT.
std::shared_ptr<const Kernel> find_builtin(std::string_view name);

/// How many of its arguments have no default.
std::size_t required_args(Builtin builtin);

/// Checks types and shapes. Then sets the kernel for the type, the missing arguments, the uses and
/// footprints, the range and the work.
void bind_builtin(JobDesc &desc);

/// EINVAL: "KERNEL: argument N ('NAME') PROBLEM".
Error arg_error(const Kernel &kernel, std::size_t index, std::string_view problem);

/// Hashes all that decides how a kernel compiles and behaves.
std::uint64_t fingerprint_of(const Kernel &kernel);

/// The kernel that jobs of a built-in have once their type is known.
const std::shared_ptr<const Kernel> &typed_builtin(Builtin builtin, Type type);

} // namespace het::core
