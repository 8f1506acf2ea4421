// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "source/protocol.hpp"

namespace het::compiler {

using core::AccessMode;
using core::Error;
using core::Extent;
using core::Variant;
using namespace core::source; // NOLINT(google-build-using-namespace)

/// A fault in a kernel whose parameters are known. The kernel can be made, and its jobs fail.
struct KernelError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

} // namespace het::compiler
