// SPDX-License-Identifier: MIT
// Rewrites a kernel so that it can't tell a slice from the whole range.
#pragma once

#include "opencl_c/entry.hpp"

namespace het::core::opencl_c {

/// The rewritten kernel's first arguments, all `ulong`. Its own follow.
using SliceArguments = std::array<std::uint64_t, 10>;

/// With these, launch the slice's groups from the origin. All zero makes a launch do nothing.
SliceArguments slice_arguments(const Slice &slice);

/// How an engine hands over a pointer.
struct Passing {
    std::string parameters; ///< declarations that take the place of the pointer's
    std::string value;      ///< an expression of them that converts to the pointer
};

/// Given a pointer parameter and a prefix for new names. Nothing leaves the parameter as it is.
using PassPointer = std::function<std::optional<Passing>(const Parameter &, const std::string &)>;

/// What the rewritten kernel is called.
std::string sliced_name(const Entry &entry);

/// Still OpenCL C, with the user's tokens on their lines. New names start with `__het_`.
Tokens make_sliceable(const Entry &entry, const PassPointer &pass_pointer);

/// Calls `launch` with parts of `slice` that together cover it, each within the grid that GPUs
/// allow: 65,535 groups along y and z, and fewer than 2^31 work-items along x.
void for_each_grid(const Slice &slice, const std::function<void(const Slice &)> &launch);

} // namespace het::core::opencl_c
